/* What `run` and `resume` do alike, once the journal is open. */
#include <unistd.h>

#include "qualify/run/detach.h"
#include "qualify/run/run.h"

static void leave_terminal(struct run *run, int parent)
{
    console_line(run->console, VERDICT_SKIPPED,
                 "Detached. Follow it with: qualify status --watch %s", run->folder);
    console_close(run->console);
    if (run->json) {
        json_t *started = json_object();
        put_text(started, "run", get_text(run->summary.start, "run"));
        put_text(started, "folder", run->folder);
        put_count(started, "pid", (uint64_t)getpid());
        print_json(started);
    }
    detach_release(parent);
    run->console = console_open(STDOUT_FILENO);
}

int run_conduct(struct run *run, int parent)
{
    run_settle_in(run);
    if (parent >= 0) {
        leave_terminal(run, parent);
    }
    run_supervise(run);
    return run_finish(run);
}

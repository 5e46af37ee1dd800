#include "qualify/run/cut_off.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/os/process.h"
#include "qualify/run/run.h"
#include "qualify/signals.h"
#include "qualify/state.h"

/* A run that was dead when the latest began, and has stayed so, has been given up. */
static bool lived_beside(const char *folder, const struct summary *summary,
                         const json_t *latest_start)
{
    const json_t *beside = json_object_get(latest_start, "beside");
    bool lived = strcmp(get_text(summary->supervisor, "time"), get_text(latest_start, "time")) > 0;
    for (size_t i = 0; i < json_array_size(beside); i++) {
        lived |= text_equal(text_of(json_array_get(beside, i)), folder);
    }
    return lived;
}

static bool went_down_with_the_machine(const char *folder, const json_t *latest_start)
{
    struct summary summary = {0};
    bool did = !folder_is_signed(folder) &&
               summary_load(folder, &summary, NULL, &(struct error){0}) && !summary.accounted_for &&
               run_has_rebooted(&summary) && lived_beside(folder, &summary, latest_start);
    summary_free(&summary);
    return did;
}

struct name_list cut_off_runs(void)
{
    struct name_list all = {0}, chosen = {0};
    char *latest = state_find_run(NULL, &(struct error){0});
    struct summary newest = {0};
    if (latest != NULL) {
        name_list_add(&chosen, latest);
        (void)summary_load(latest, &newest, NULL, &(struct error){0});
    }
    (void)state_list_runs(&all, &(struct error){0});
    for (size_t i = 0; newest.start != NULL && i < all.count; i++) {
        /* A folder that was emptied and used again is listed twice. */
        if (!name_list_has(&chosen, all.names[i]) &&
            went_down_with_the_machine(all.names[i], newest.start)) {
            name_list_add(&chosen, all.names[i]);
        }
    }
    name_list_free(&all);
    summary_free(&newest);
    free(latest);
    return chosen;
}

static enum verdict verdict_of(int status)
{
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_INCOMPLETE;
    return code == EXIT_PASS ? VERDICT_PASS : code == EXIT_FAIL ? VERDICT_FAIL : VERDICT_INCOMPLETE;
}

/* A service manager signals only this process, and kills the rest as soon as it has gone. */
static enum verdict await_all(pid_t *children, size_t count)
{
    enum verdict worst = VERDICT_PASS;
    for (size_t left = count; left > 0;) {
        clock_sleep(0.1);
        left = 0;
        for (pid_t *child = children; child < children + count; child++) {
            int status = 0;
            pid_t ended = *child > 0 ? waitpid(*child, &status, WNOHANG) : 0;
            if (ended != 0) {
                worst = MAX_OF(worst, ended > 0 ? verdict_of(status) : VERDICT_INCOMPLETE);
                *child = 0;
            } else if (*child > 0) {
                left++;
                if (signals_stops() > 0) {
                    kill(*child, SIGTERM);
                }
            }
        }
    }
    return worst;
}

int cut_off_take_up(const struct name_list *folders, int (*work)(const char *, const void *),
                    const void *context)
{
    enum verdict worst = VERDICT_PASS;
    pid_t *children = must_alloc(folders->count, sizeof *children);
    signals_catch();
    signals_ignore_terminal();
    (void)fflush(stdout);
    for (size_t i = 0; i < folders->count; i++) {
        children[i] = fork();
        if (children[i] == 0) {
            free(children);
            int status = work(folders->names[i], context);
            (void)fflush(stdout);
            _exit(status);
        }
        if (children[i] < 0) {
            print_notice("qualify: cannot resume %s: %s", folders->names[i], strerror(errno));
            worst = VERDICT_INCOMPLETE;
        }
    }
    os_shield_from_oom_killer(true);
    enum verdict theirs = await_all(children, folders->count);
    free(children);
    return (int)verdict_exit_status(MAX_OF(worst, theirs));
}

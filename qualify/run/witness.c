#include "qualify/run/witness.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/os/process.h"
#include "qualify/worker/channel.h"
#include "qualify/worker/spawn.h"
#include "reports/folder.h"
#include "reports/journal/writer.h"

int witness_start(const char *folder, const char *token)
{
    struct spawning child = {.arguments =
                                 (const char *const[]){WITNESS_COMMAND, folder, token, NULL},
                             .outlives_parent = true};
    if (spawn_self(&child, &(struct error){0})) {
        close(child.errors);
    }
    return child.channel;
}

void witness_dismiss(int witness)
{
    if (witness >= 0) {
        (void)send(witness, "\n", 1, MSG_NOSIGNAL);
        close(witness);
    }
}

static bool record_loss(const char *folder, const char *token, struct error *error)
{
    struct summary summary;
    struct journal_reader reader;
    struct journal journal = {.fd = -1};
    bool ok = summary_load(folder, &summary, &reader, error);
    /* A resume or a signature may have come first. */
    if (ok && !summary.accounted_for && summary.damage[0] == '\0' && !folder_is_signed(folder) &&
        text_equal(get_text(summary.supervisor, "token"), token)) {
        json_t *record = record_new("supervisor_lost", summary.elapsed);
        put_text(record, "message", "The supervisor died while the machine was still up");
        ok = journal_reopen(&journal, folder, &reader, error) && journal_append(&journal, record) &&
             journal_sync(&journal);
        json_decref(record);
    }
    journal_close(&journal);
    summary_free(&summary);
    return ok;
}

int witness_serve(const char *folder, const char *token)
{
    os_set_process_name("qualify-witness");
    (void)signal(SIGTERM, SIG_IGN);
    char dismissal = 0;
    ssize_t got = 0;
    do {
        got = read(WORKER_FD, &dismissal, 1);
    } while (got < 0 && errno == EINTR);
    if (got != 0) {
        return got < 0;
    }
    struct error error;
    int lock = folder_lock(folder, &error);
    bool recorded = lock >= 0 && record_loss(folder, token, &error);
    if (lock >= 0) {
        close(lock);
    }
    return !recorded;
}

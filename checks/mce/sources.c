#include "checks/mce/sources.h"

#include <math.h>
#include <stdlib.h>

#include "lib/clock.h"
#include "lib/os/process.h"
#include "lib/os/smbios.h"

/* Well within the time in which a count is merged with its machine check. */
#define COUNT_EVERY_SECONDS 1.0

static void forward(void *context, const struct event *event)
{
    const struct sources *sources = context;
    if (sources->sink.take != NULL) {
        sources->sink.take(sources->sink.context, event);
    }
}

static void take_from_the_log(void *context, const struct event *event)
{
    struct sources *sources = context;
    ecc_ledger_note(&sources->ledger, event);
    forward(sources, event);
}

static void disown(void *context, const char *part, const char *kernel_name)
{
    const struct sources *sources = context;
    if (sources->sink.disown != NULL) {
        sources->sink.disown(sources->sink.context, part, kernel_name);
    }
}

static struct event_sink onward(struct sources *sources)
{
    return (struct event_sink){.take = forward, .context = sources};
}

enum outcome sources_open(struct sources *sources, struct step *step, bool briefly,
                          struct error *error)
{
    *sources = (struct sources){.step = step, .bmc.step = step};
    if (!log_source_open(&sources->log, step_drives(step),
                         (struct event_sink){take_from_the_log, disown, sources}, error)) {
        if (error_is_denied(error)) {
            error_prefix(error, "reading the kernel log needs root");
        }
        return outcome_of_error(error);
    }
    /* Without the tables, DIMMs keep the kernel's labels. */
    (void)os_smbios_read(&sources->tables, NULL, &(struct error){0});
    sel_source_open(&sources->bmc, briefly);
    return OUTCOME_DONE;
}

bool sources_read_past(struct sources *sources, const json_t *mark, struct excerpt *excerpt,
                       struct error *error)
{
    /* All of a later boot is newer than the mark, and its counters started from zero. */
    bool same_boot = text_equal(get_text(mark, "boot"), os_boot_id().text);
    uint64_t end = mark == NULL ? UINT64_MAX : same_boot ? get_count(mark, "sequence") : 0;
    struct ecc_counters counters = os_ecc_counters();
    bool ok = log_source_read_past(&sources->log, end, excerpt, error);
    classifier_advance(sources->log.classifier, INFINITY);
    if (mark == NULL) {
        ecc_ledger_settle(&sources->ledger, &counters, sources->log.latest, onward(sources));
    } else if (same_boot) {
        const json_t *state = json_object_get(mark, "ecc");
        free(counters.items);
        counters = ecc_ledger_counters(state);
        ecc_ledger_settle(&sources->ledger, &counters, sources->log.latest, onward(sources));
        ecc_ledger_restore(&sources->ledger, state);
    }
    free(counters.items);
    sel_source_take_past(&sources->bmc, get_text(mark, "bmc"), onward(sources));
    return ok;
}

bool sources_look(struct sources *sources, struct excerpt *excerpt, bool last, bool *caught_up,
                  struct error *error)
{
    bool counting = last || clock_seconds() >= sources->next_count;
    struct ecc_counters counters = counting ? os_ecc_counters() : (struct ecc_counters){0};
    bool ok = log_source_read(&sources->log, excerpt, caught_up, error);
    if (ok && counting && *caught_up) {
        ecc_ledger_settle(&sources->ledger, &counters, log_source_now(&sources->log),
                          onward(sources));
        sources->next_count = clock_seconds() + COUNT_EVERY_SECONDS;
    }
    if (last && counters.incomplete) {
        step_not_tested(sources->step, "EDAC's counters", "some of them cannot be read");
    }
    free(counters.items);
    if (!last) {
        sel_source_look(&sources->bmc, onward(sources));
    }
    return ok;
}

json_t *sources_mark(const struct sources *sources)
{
    json_t *mark = json_object();
    put_text(mark, "boot", os_boot_id().text);
    put_count(mark, "sequence", sources->log.messages.next_sequence);
    put(mark, "ecc", ecc_ledger_state(&sources->ledger));
    put_text(mark, "bmc", sources->bmc.mark.text);
    return mark;
}

void sources_close(struct sources *sources)
{
    sel_source_close(&sources->bmc);
    log_source_close(&sources->log);
    ecc_ledger_free(&sources->ledger);
    smbios_free(&sources->tables);
}

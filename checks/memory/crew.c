#include "checks/memory/crew.h"

#include <stdlib.h>

#include "checks/memory/coverage.h"
#include "lib/clock.h"
#include "lib/os/memory.h"
#include "lib/team.h"
#include "lib/units.h"

#define WATCH_INTERVAL 0.02
#define CHECKPOINT_INTERVAL 600.0

struct member {
    struct tester tester;
    double ended;
    _Atomic bool done;
};

struct crew {
    const struct memory_job *job;
    struct member *members;
    void (*work)(struct tester *tester);
    struct memory_commons commons;
    bool is_testing; /* and no longer claiming memory */
    /* Times are by step_clock(). */
    double started, last_checkpoint;
    struct memory_coverage earlier, stored;
};

/* Sums, but for the phase, passes and algorithms, which are those of the slowest tester. */
struct totals {
    uint64_t claimed_bytes, tested_bytes, bytes_read, bytes_written, miscompares, rest_ticks;
    uint64_t passes;
    unsigned completed;
    const char *phase;
    bool all_done;
    double ended;
};

static struct totals add_up(const struct crew *crew)
{
    struct totals totals = {
        .passes = UINT64_MAX, .completed = crew->job->algorithms, .all_done = true};
    uint64_t least_read = UINT64_MAX;
    for (size_t i = 0; i < crew->job->threads; i++) {
        struct member *member = &crew->members[i];
        /* First, so that the counts of one that is done are its last. */
        if (atomic_load(&member->done)) {
            totals.ended = MAX_OF(totals.ended, member->ended);
        } else {
            totals.all_done = false;
        }
        struct tester *tester = &member->tester;
        uint64_t bytes_read = atomic_load(&tester->region.counts.bytes_read);
        uint64_t claimed_bytes = atomic_load(&tester->region.counts.claimed_bytes);
        uint64_t passes = atomic_load(&tester->passes);
        totals.bytes_read += bytes_read;
        totals.claimed_bytes += claimed_bytes;
        totals.tested_bytes += MIN_OF(claimed_bytes, bytes_read);
        totals.bytes_written += atomic_load(&tester->region.counts.bytes_written);
        totals.miscompares += atomic_load(&tester->region.counts.miscompares);
        totals.rest_ticks += atomic_load(&tester->rest_ticks);
        totals.passes = MIN_OF(totals.passes, passes);
        totals.completed &= atomic_load(&tester->completed);
        if (bytes_read <= least_read) {
            least_read = bytes_read;
            totals.phase = atomic_load(&tester->phase);
        }
    }
    return totals;
}

static struct memory_coverage coverage_of(const struct crew *crew, const struct totals *totals)
{
    struct memory_coverage own = {
        .tested_bytes = totals->tested_bytes,
        .got_whole_size = totals->tested_bytes == crew->job->bytes,
        .completed = totals->completed,
        .passes = totals->passes,
        .miscompares = totals->miscompares,
    };
    return memory_coverage_join(&crew->earlier, &own);
}

static void measure(const struct crew *crew, const struct totals *totals, double now)
{
    struct step *step = crew->job->step;
    const struct pauses *pauses = &crew->commons.pauses;
    double seconds = (totals->all_done ? totals->ended : now) - crew->started;
    step_measure(step, "seconds", seconds);
    step_measure_count(step, "bytes_read", totals->bytes_read);
    step_measure_count(step, "bytes_written", totals->bytes_written);
    step_measure(step, "traffic_bytes_per_second",
                 (double)(totals->bytes_read + totals->bytes_written) /
                     (seconds - pauses->seconds));
    if (pauses->count > 0) {
        step_measure_count(step, "power_steps", pauses->count);
    }
}

static void record_coverage(struct crew *crew, const struct totals *totals, double now)
{
    struct memory_coverage coverage = coverage_of(crew, totals);
    memory_coverage_measure(crew->job, &coverage);
    if (totals->all_done || now - crew->last_checkpoint >= CHECKPOINT_INTERVAL ||
        coverage.completed != crew->stored.completed ||
        (coverage.miscompares > 0 && crew->stored.miscompares == 0)) {
        memory_coverage_store(crew->job->step, &coverage);
        crew->stored = coverage;
        crew->last_checkpoint = now;
    }
}

static void call_off(void *context)
{
    const struct crew *crew = context;
    for (size_t i = 0; i < crew->job->threads; i++) {
        atomic_store(&crew->members[i].tester.called_off, true);
    }
}

/* Others may have taken memory since the size was chosen: a second memory step, for one. */
static bool memory_runs_short(const struct memory_job *job)
{
    struct memory_supply supply;
    struct error ignored;
    return os_memory_supply(&supply, &ignored) && supply.available_bytes < job->room_bytes;
}

/* Until all are done. Progress is told only when there is some, so that a hang shows. */
static void watch(void *context)
{
    struct crew *crew = context;
    const struct memory_job *job = crew->job;
    unsigned sweeps = memory_algorithms_total(job->algorithms).sweeps + MEMORY_EXTRA_SWEEPS;
    uint64_t last_work = 0;
    struct totals totals;
    do {
        if (!crew->is_testing && job->may_shrink && memory_runs_short(job)) {
            call_off(context);
        }
        clock_sleep(WATCH_INTERVAL);
        totals = add_up(crew);
        memory_log_lost_pages(&crew->commons.log);
        if (crew->is_testing) {
            double now = step_clock(job->step);
            pauses_conduct(&crew->commons.pauses, job->step, now);
            measure(crew, &totals, now);
            record_coverage(crew, &totals, now);
        }
        bool is_paused = atomic_load(&crew->commons.pauses.is_on);
        uint64_t work = totals.claimed_bytes + totals.bytes_read + totals.rest_ticks;
        if (work != last_work || is_paused) {
            last_work = work;
            step_progress(job->step, is_paused ? "pausing" : totals.phase,
                          (double)totals.bytes_read / (double)job->bytes / sweeps,
                          totals.bytes_read + totals.bytes_written);
        }
    } while (!totals.all_done);
}

static void member_main(void *context, size_t index)
{
    const struct crew *crew = context;
    struct member *member = &crew->members[index];
    crew->work(&member->tester);
    member->ended = step_clock(crew->job->step);
    atomic_store(&member->done, true);
}

static bool run_all(struct crew *crew, void (*work)(struct tester *tester), struct error *error)
{
    crew->work = work;
    for (size_t i = 0; i < crew->job->threads; i++) {
        atomic_store(&crew->members[i].done, false);
        atomic_store(&crew->members[i].tester.called_off, false);
    }
    return team_run(&(struct team){crew->job->threads, crew, member_main, watch, call_off}, error);
}

static bool claim_and_test(struct crew *crew, struct error *error)
{
    if (!run_all(crew, tester_claim, error)) {
        return false;
    }
    node_survey_tell(&crew->commons.survey, crew->job->step);
    crew->is_testing = true;
    crew->started = crew->commons.pauses.last_change = step_clock(crew->job->step);
    return run_all(crew, tester_test, error);
}

bool memory_crew_run(const struct memory_job *job, const struct cpu_list *cpus, struct error *error)
{
    struct crew crew = {.job = job, .earlier = memory_coverage_recall(job->step)};
    crew.members = must_alloc_aligned(job->threads * sizeof *crew.members);
    crew.commons.earlier_passes = crew.earlier.passes;
    memory_log_open(&crew.commons.log, job->step, &job->tables);
    pauses_open(&crew.commons.pauses, job->pauses);
    for (size_t i = 0; i < job->threads; i++) {
        tester_open(&crew.members[i].tester, job, &crew.commons, i,
                    team_choose_cpu(cpus, i, job->threads));
        atomic_init(&crew.members[i].done, false);
    }
    os_memory_guard(job->memory, job->bytes);
    bool ok = claim_and_test(&crew, error);
    os_memory_unguard();

    struct totals totals = add_up(&crew);
    /* A stopped step is INCOMPLETE as a whole, and a resumed one may yet close the gaps. */
    if (ok && !step_stopping(job->step)) {
        struct memory_coverage coverage = coverage_of(&crew, &totals);
        memory_coverage_list_gaps(job, &coverage);
    }
    memory_log_lost_pages(&crew.commons.log);
    memory_log_close(&crew.commons.log, totals.miscompares);
    pauses_close(&crew.commons.pauses);
    free(crew.members);
    return ok;
}

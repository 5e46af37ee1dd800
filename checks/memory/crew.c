#include "checks/memory/crew.h"

#include <stdlib.h>

#include "lib/clock.h"
#include "lib/os/memory.h"
#include "lib/team.h"
#include "lib/units.h"

#define WATCH_INTERVAL 0.02

struct member {
    struct tester tester;
    double ended;
    _Atomic bool done;
};

struct crew {
    const struct memory_job *job;
    struct member *members;
    void (*work)(struct tester *tester);
    double started; /* when the testing began; 0 while memory is claimed */
};

/* Sums, but for the phase, passes and algorithms, which are those of the slowest tester. */
struct totals {
    uint64_t claimed_bytes, tested_bytes, bytes_read, bytes_written, miscompares, rest_ticks;
    uint64_t passes;
    unsigned completed;
    const char *phase;
    double ended; /* 0 while any is at work */
};

static struct totals add_up(const struct crew *crew)
{
    struct totals totals = {.passes = UINT64_MAX, .completed = crew->job->algorithms};
    uint64_t least_read = UINT64_MAX;
    bool all_done = true;
    for (size_t i = 0; i < crew->job->threads; i++) {
        struct member *member = &crew->members[i];
        /* First, so that the counts of one that is done are its last. */
        if (atomic_load(&member->done)) {
            totals.ended = MAX_OF(totals.ended, member->ended);
        } else {
            all_done = false;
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
    totals.ended = all_done ? totals.ended : 0;
    return totals;
}

static void measure(const struct crew *crew, const struct totals *totals)
{
    struct step *step = crew->job->step;
    double seconds = (totals->ended > 0 ? totals->ended : clock_seconds()) - crew->started;
    step_measure(step, "seconds", seconds);
    step_measure_count(step, "bytes_read", totals->bytes_read);
    step_measure_count(step, "bytes_written", totals->bytes_written);
    step_measure(step, "traffic_bytes_per_second",
                 (double)(totals->bytes_read + totals->bytes_written) / seconds);
    step_measure_count(step, "tested_bytes", totals->tested_bytes);
    step_measure_count(step, "passes", totals->passes);
    step_measure_count(step, "miscompares", totals->miscompares);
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
    const struct crew *crew = context;
    const struct memory_job *job = crew->job;
    unsigned sweeps = memory_algorithms_total(job->algorithms).sweeps + MEMORY_EXTRA_SWEEPS;
    uint64_t last_work = 0;
    struct totals totals;
    do {
        if (crew->started <= 0 && job->may_shrink && memory_runs_short(job)) {
            call_off(context);
        }
        clock_sleep(WATCH_INTERVAL);
        totals = add_up(crew);
        if (crew->started > 0) {
            measure(crew, &totals);
        }
        uint64_t work = totals.claimed_bytes + totals.bytes_read + totals.rest_ticks;
        if (work != last_work) {
            last_work = work;
            step_progress(job->step, totals.phase,
                          (double)totals.bytes_read / (double)job->bytes / sweeps,
                          totals.bytes_read + totals.bytes_written);
        }
    } while (totals.ended <= 0);
}

static void member_main(void *context, size_t index)
{
    const struct crew *crew = context;
    struct member *member = &crew->members[index];
    crew->work(&member->tester);
    member->ended = clock_seconds();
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

static void tell_what_time_cut_off(const struct memory_job *job, const struct totals *totals)
{
    if (totals->claimed_bytes < job->bytes) {
        step_not_tested(job->step, "part of the chosen memory",
                        "time or free memory ran short after %s of %s",
                        format_size(totals->claimed_bytes).text, format_size(job->bytes).text);
    }
    struct buffer names = {0};
    for (unsigned i = 0; i < ALGORITHM_COUNT; i++) {
        if (memory_algorithm_is_in(job->algorithms & ~totals->completed, i)) {
            buffer_printf(&names, "%s%s", names.length > 0 ? ", " : "", memory_algorithm_names[i]);
        }
    }
    if (names.length > 0) {
        step_not_tested(job->step, "memory with every algorithm",
                        "the step ended before these had finished: %s", buffer_text(&names));
    }
    buffer_free(&names);
}

bool memory_crew_run(const struct memory_job *job, const struct cpu_list *cpus, struct error *error)
{
    struct memory_log log;
    memory_log_open(&log, job->step);
    struct crew crew = {job, must_alloc_aligned(job->threads * sizeof *crew.members), NULL, 0};
    for (size_t i = 0; i < job->threads; i++) {
        tester_open(&crew.members[i].tester, job, &log, i, team_choose_cpu(cpus, i, job->threads));
        atomic_init(&crew.members[i].done, false);
    }
    bool ok = run_all(&crew, tester_claim, error);
    if (ok) {
        crew.started = clock_seconds();
        ok = run_all(&crew, tester_test, error);
    }
    struct totals totals = add_up(&crew);
    if (ok) {
        tell_what_time_cut_off(job, &totals);
    }
    memory_log_close(&log, totals.miscompares);
    free(crew.members);
    return ok;
}

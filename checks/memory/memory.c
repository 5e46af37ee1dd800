#include <math.h>
#include <stdlib.h>

#include "checks/check.h"
#include "checks/memory/crew.h"
#include "checks/memory/sizing.h"
#include "lib/os/smbios.h"
#include "lib/units.h"

#define ASSUMED_TRAFFIC 20e9
#define FADE_UNTIMED 60.0
#define FADE_LONGEST 300.0
#define FADE_SHARE_OF_STAGE 0.05

struct memory_config {
    struct share size;
    uint64_t threads;
    unsigned algorithms;
    double fade_time;
    double pause_every;
    double pause_time;
};

static const struct option_spec memory_options[] = {
    OPTION_SHARE(struct memory_config, size, "80%",
                 .help = "How much to test: a percentage of available memory, or a size"),
    OPTION_COUNT(struct memory_config, threads, "auto", .zero = "auto", .min = "1", .max = "4096",
                 .help = "Threads that share the memory; auto is one on each CPU"),
    OPTION_FLAGS(struct memory_config, algorithms, "address, march, inversions, modulo, move",
                 .choices = memory_algorithm_names, .help = "The algorithms of one pass"),
    OPTION_DURATION(struct memory_config, fade_time, "auto", .zero = "auto", .max = "24h",
                    .help = "How long 'fade' leaves each pattern alone; auto is a twentieth of the "
                            "stage up to 5 minutes, or 1 minute in a stage without a duration"),
    OPTION_DURATION(struct memory_config, pause_every, "5min", .zero = "never", .min = "100ms",
                    .help = "Work between two power steps, in which all threads stop and start "
                            "together"),
    OPTION_DURATION(struct memory_config, pause_time, "5s", .min = "10ms", .max = "1min",
                    .help = "How long the threads stand still in a power step"),
};

static bool validate(const void *untyped, struct error *error)
{
    const struct memory_config *config = untyped;
    if (config->size.fraction <= 0 && config->size.bytes < MEMORY_LEAST_SIZE) {
        return error_set(error, "'size' must be at least %s, or a percentage above 0",
                         format_size(MEMORY_LEAST_SIZE).text);
    }
    return true;
}

static double fade_seconds(const struct memory_config *config, double duration)
{
    if (config->fade_time > 0) {
        return config->fade_time;
    }
    return duration > 0 ? fmin(duration * FADE_SHARE_OF_STAGE, FADE_LONGEST) : FADE_UNTIMED;
}

static void memory_plan(const void *untyped, const struct target *target, double duration,
                        struct step_plan *plan)
{
    (void)target;
    const struct memory_config *config = untyped;
    /* A percentage needs the kernel's counters. They involve no device, and so cannot block. */
    struct memory_supply supply = {0};
    struct error error;
    if (config->size.fraction > 0 && !os_memory_supply(&supply, &error)) {
        return;
    }
    uint64_t bytes = share_of(config->size, supply.available_bytes);
    struct memory_algorithm pass = memory_algorithms_total(config->algorithms);
    plan->seconds = 2.0 * (double)bytes * (pass.sweeps + MEMORY_EXTRA_SWEEPS) / ASSUMED_TRAFFIC +
                    pass.rests * fade_seconds(config, duration);
    TEXT_FORMAT(plan->note, "%u sweeps a pass over %s%s, at an assumed %s", pass.sweeps,
                config->size.fraction > 0 ? "about " : "", format_size(bytes).text,
                format_rate(ASSUMED_TRAFFIC).text);
}

static void learn_what_is_installed(struct memory_job *job)
{
    struct error error;
    bool has_tables = os_smbios_read(&job->tables, NULL, &error);
    uint64_t installed = dimms_installed_bytes(&job->tables);
    if (installed >= job->system_bytes) {
        job->installed_bytes = installed;
        return;
    }
    /* Tables that leave out some of the RAM cannot be trusted to say where an address lies. */
    smbios_free(&job->tables);
    job->tables = (struct smbios){0};
    step_not_tested(job->step, "which DIMM holds an address", "%s",
                    has_tables ? "the firmware's tables do not account for all RAM"
                               : error.message);
}

/* Maps and locks the job's memory, without using any yet, and says what will go untested. */
static bool reserve(struct memory_job *job, struct memory_supply *supply, struct error *error)
{
    const struct memory_config *config = step_config(job->step);
    if (!os_memory_supply(supply, error) ||
        !memory_choose_size(config->size, supply, step_neighbours(job->step), &job->bytes, error)) {
        return false;
    }
    job->memory = os_memory_map(job->bytes, error);
    if (job->memory == NULL) {
        return false;
    }
    struct error refusal;
    if (!os_memory_lock(job->memory, job->bytes, &refusal)) {
        step_not_tested(job->step, "memory locked in RAM",
                        "%s, so the system may swap out pages under test", refusal.message);
    }
    uint64_t cache = os_cpu_cache_bytes();
    if (job->bytes <= cache) {
        step_not_tested(job->step, "memory behind the CPU's cache",
                        "the tested size fits into the cache of %s", format_size(cache).text);
    }
    job->system_bytes = supply->system_bytes;
    learn_what_is_installed(job);
    return true;
}

static void release(struct memory_job *job)
{
    smbios_free(&job->tables);
    os_memory_unmap(job->memory, job->bytes);
}

static enum outcome memory_probe(struct step *step, struct error *error)
{
    struct memory_job job = {.step = step};
    struct memory_supply supply;
    if (!reserve(&job, &supply, error)) {
        return OUTCOME_INCOMPLETE;
    }
    release(&job);
    return OUTCOME_DONE;
}

static bool test_on(struct step *step, const struct cpu_list *cpus, struct error *error)
{
    const struct memory_config *config = step_config(step);
    struct memory_job job = {
        .step = step,
        .kernel = memory_kernel_choose(),
        .algorithms = config->algorithms,
        .fade_seconds = fade_seconds(config, step_duration(step)),
        .pauses = {config->pause_every, config->pause_time},
        .may_shrink = config->size.fraction > 0,
    };
    struct memory_supply supply;
    if (!reserve(&job, &supply, error)) {
        return false;
    }
    /* Half, because the other steps are meant to use some of the room. */
    job.room_bytes = memory_room_to_leave(supply.available_bytes, step_neighbours(step)) / 2;
    job.threads = memory_choose_threads(config->threads, cpus, job.bytes);
    step_measure_count(step, "system_bytes", job.system_bytes);
    if (job.installed_bytes != 0) {
        step_measure_count(step, "installed_bytes", job.installed_bytes);
    }
    step_measure_count(step, "threads", job.threads);
    step_measure_text(step, "instructions", job.kernel->name);
    if (memory_algorithm_is_in(job.algorithms, ALGORITHM_FADE)) {
        step_measure(step, "fade_seconds", job.fade_seconds);
    }
    bool ok = memory_crew_run(&job, cpus, error);
    release(&job);
    return ok;
}

static enum outcome memory_run(struct step *step, struct error *error)
{
    /* If this is refused, the killer still favours the largest process, which is this one. */
    struct error ignored;
    (void)os_memory_volunteer_for_kill(&ignored);

    struct cpu_list cpus = {0};
    bool ok = os_cpu_list_allowed(&cpus, error) && test_on(step, &cpus, error);
    free(cpus.numbers);
    return ok ? OUTCOME_DONE : OUTCOME_INCOMPLETE;
}

const struct check memory_check = {
    .name = "memory",
    .summary = "Write and verify patterns in RAM, on every CPU",
    .subject = "memory",
    .target = TARGET_HOST,
    .load = true,
    .options = OPTION_TABLE(struct memory_config, memory_options, .validate = validate),
    .findings = &memory_findings,
    .plan = memory_plan,
    .probe = memory_probe,
    .run = memory_run,
};

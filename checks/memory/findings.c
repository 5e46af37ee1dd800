#include "checks/memory/findings.h"

#include <inttypes.h>

#include "lib/os/cpu.h"
#include "lib/os/memory.h"

/* Enough to show that a fault stays, without letting one stuck bit crowd out the others. */
#define REPORTS_PER_WORD 3U
#define PART "memory"

enum {
    MISCOMPARE,
    MANY_MISCOMPARES
};

static const struct finding_type types[] = {
    [MISCOMPARE] = {"memory.miscompare", SEVERITY_FAIL,
                    "A word of memory did not hold what was written to it",
                    "Reseat the modules, and turn off any overclocking or XMP profile. If it "
                    "recurs, test half of the modules at a time and replace the one that fails."},
    [MANY_MISCOMPARES] = {"memory.many_miscompares", SEVERITY_FAIL,
                          "Wrong words were too many, or recurred too often, to report each one",
                          "Errors that recur at a few addresses point to bad cells in one module. "
                          "Errors everywhere point to a slot, the timings, the power or the CPU."},
};

const struct finding_table memory_findings = {types, COUNT_OF(types)};

static const char passing_error_advice[] =
    "The second read was right, so the cell may be sound: suspect the timings, the slot, the power "
    "or this CPU. Turn off any overclocking or XMP profile, reseat the modules and run again.";

void memory_log_open(struct memory_log *log, struct step *step)
{
    *log = (struct memory_log){.step = step};
    pthread_mutex_init(&log->lock, NULL);
}

bool memory_log_admits(struct memory_log *log, const uint64_t *word)
{
    if (atomic_load_explicit(&log->count, memory_order_relaxed) == MEMORY_LOG_WORDS) {
        return false;
    }
    pthread_mutex_lock(&log->lock);
    size_t count = atomic_load(&log->count);
    size_t index = 0;
    while (index < count && log->entries[index].word != word) {
        index++;
    }
    bool admitted = index < MEMORY_LOG_WORDS && log->entries[index].reports < REPORTS_PER_WORD;
    if (admitted) {
        log->entries[index].word = word;
        log->entries[index].reports++;
        log->admitted++;
        atomic_store(&log->count, MAX_OF(count, index + 1));
    }
    pthread_mutex_unlock(&log->lock);
    return admitted;
}

/* Where the word is, for the message and in `details`. */
static struct phrase locate(const uint64_t *word, json_t *details)
{
    put_hex(details, "virtual_address", (uintptr_t)word);
    uint64_t physical = 0;
    struct error error;
    if (!os_memory_physical_address(word, &physical, &error)) {
        put_text(details, "no_physical_address", error.message);
        return phrase_printf("virtual address 0x%" PRIxPTR, (uintptr_t)word);
    }
    put_hex(details, "physical_address", physical);
    return phrase_printf("physical address 0x%" PRIx64, physical);
}

static struct phrase describe_bits(uint64_t wrong)
{
    int count = __builtin_popcountll(wrong);
    return count == 1 ? phrase_printf("bit %d is wrong", __builtin_ctzll(wrong))
                      : phrase_printf("%d bits are wrong", count);
}

void memory_log_report(struct memory_log *log, const struct miscompare *miscompare)
{
    uint64_t wrong = miscompare->expected ^ miscompare->observed;
    json_t *details = json_object();
    struct phrase place = locate(miscompare->word, details);
    put_hex(details, "expected", miscompare->expected);
    put_hex(details, "observed", miscompare->observed);
    put_hex(details, "reread", miscompare->reread);
    put_hex(details, "wrong_bits", wrong);
    put_text(details, "algorithm", miscompare->algorithm);

    int cpu = os_cpu_current();
    struct phrase reader = phrase_printf("a CPU");
    if (cpu >= 0) {
        put_count(details, "cpu", (uint64_t)cpu);
        reader = phrase_printf("CPU %d", cpu);
    }
    struct finding finding = {
        .type = &types[MISCOMPARE],
        .part = PART,
        .advice = miscompare->reread == miscompare->expected ? passing_error_advice : NULL,
        .details = details,
    };
    step_finding(log->step, finding,
                 "%s at %s: expected 0x%016" PRIx64 ", but %s read 0x%016" PRIx64
                 " and then 0x%016" PRIx64,
                 describe_bits(wrong).text, place.text, miscompare->expected, reader.text,
                 miscompare->observed, miscompare->reread);
}

void memory_log_close(struct memory_log *log, uint64_t miscompares)
{
    size_t words = atomic_load(&log->count);
    if (miscompares > log->admitted) {
        step_finding(log->step, (struct finding){.type = &types[MANY_MISCOMPARES], .part = PART},
                     "%" PRIu64 " reads were wrong in all, at %zu%s address%s", miscompares, words,
                     words == MEMORY_LOG_WORDS ? " or more" : "", words == 1 ? "" : "es");
    }
    pthread_mutex_destroy(&log->lock);
}

/* What each kernel message means. The table is at the end. */
#include "checks/mce/rules.h"

#include <stdlib.h>
#include <string.h>

#include "checks/mce/status.h"

static uint64_t number(const struct match *match, size_t group, int base)
{
    return strtoull(match->group[group].text, NULL, base);
}

static struct event new_event(const struct match *match, enum event_layer layer)
{
    return (struct event){
        .class = match->rule->class,
        .layer = layer,
        .seconds = match->seconds,
        .count = 1,
        .what = phrase_printf("%s", match->rule->what != NULL ? match->rule->what : ""),
    };
}

static void emit(struct reading *reading, const struct event *event)
{
    reading->sink.take(reading->sink.context, event);
}

static void close_draft(struct reading *reading, struct draft *draft)
{
    if (draft->open) {
        draft->open = false;
        emit(reading, &draft->event);
    }
}

static void open_draft(struct reading *reading, struct draft *draft, struct event event)
{
    close_draft(reading, draft);
    *draft = (struct draft){.open = true, .event = event};
}

void reading_flush(struct reading *reading)
{
    close_draft(reading, &reading->bank);
    close_draft(reading, &reading->decoder);
    close_draft(reading, &reading->firmware);
}

/* ---- Machine-check banks ---- */

static void decode(struct event *event, enum cpu_vendor vendor)
{
    struct bank_status status = status_decode(event->status, vendor);
    event->class = status.corrected ? EVENT_MCE_CORRECTED : EVENT_MCE_UNCORRECTED;
    event->count = status.count;
    event->overflow = status.overflow;
    event->what = phrase_printf("%s", status.what);
}

static void bank_begins(struct reading *reading, const struct match *match)
{
    struct event event = new_event(match, LAYER_BANK);
    event.cpu = number(match, 2, 10);
    event.bank = number(match, 4, 10);
    event.status = number(match, 5, 16);
    decode(&event, VENDOR_OTHER);
    open_draft(reading, &reading->bank, event);
}

static void bank_address(struct reading *reading, const struct match *match)
{
    reading->bank.event.address = number(match, 2, 16);
}

/* The vendor comes last, as Linux's number for it. */
static void bank_ends(struct reading *reading, const struct match *match)
{
    enum {
        INTEL = 0,
        AMD = 2,
        HYGON = 9
    };
    struct event *event = &reading->bank.event;
    uint64_t vendor = number(match, 2, 10);
    if (vendor == INTEL) {
        decode(event, VENDOR_INTEL);
    } else if (vendor == AMD || vendor == HYGON) {
        decode(event, VENDOR_AMD);
        event->address = 0; /* it may be relative to one memory channel */
    }
    close_draft(reading, &reading->bank);
}

/* The status line is printed in pieces, which other messages can part. Then the heading counts. */
static void decoder_heading(struct reading *reading, const struct match *match)
{
    open_draft(reading, &reading->decoder, new_event(match, LAYER_DECODER));
}

static void decoder_status(struct reading *reading, const struct match *match)
{
    struct draft *draft = &reading->decoder;
    if (!draft->open || draft->event.status != 0) {
        decoder_heading(reading, match);
    }
    draft->event.cpu = number(match, 1, 10);
    draft->event.bank = number(match, 3, 10);
    draft->event.status = number(match, 4, 16);
    decode(&draft->event, VENDOR_AMD);
}

static void decoder_explains(struct reading *reading, const struct match *match)
{
    reading->decoder.event.what = match->group[1];
}

static void decoder_ends(struct reading *reading, const struct match *match)
{
    (void)match;
    close_draft(reading, &reading->decoder);
}

/* ---- Firmware-first reports ---- */

static void firmware_begins(struct reading *reading, const struct match *match)
{
    (void)match;
    close_draft(reading, &reading->firmware);
    reading->firmware_named_processor = false;
}

/* "recoverable" means that the system survived, not that the data did. */
static void section_begins(struct reading *reading, const struct match *match)
{
    const char *severity = match->group[2].text;
    struct event event = new_event(match, LAYER_FIRMWARE);
    event.class = text_equal(severity, "corrected") ? EVENT_MCE_CORRECTED : EVENT_MCE_UNCORRECTED;
    open_draft(reading, &reading->firmware, event);
    reading->firmware.open = !text_starts_with(severity, "info");
}

static void section_type(struct reading *reading, const struct match *match)
{
    struct draft *draft = &reading->firmware;
    const char *type = match->group[2].text;
    draft->event.what = phrase_printf("%s", type);
    if (text_equal(type, "memory error")) {
        draft->event.class =
            event_is_corrected(&draft->event) ? EVENT_ECC_CORRECTED : EVENT_ECC_UNCORRECTED;
    } else if (text_equal(type, "PCIe error")) {
        draft->open = false;
    } else if (draft->open && strstr(type, "processor") != NULL) {
        draft->open = !reading->firmware_named_processor;
        reading->firmware_named_processor = true;
    }
}

static void section_address(struct reading *reading, const struct match *match)
{
    reading->firmware.event.address = number(match, 2, 16);
}

static void section_explains(struct reading *reading, const struct match *match)
{
    reading->firmware.event.what = match->group[2];
}

static void section_module(struct reading *reading, const struct match *match)
{
    if (!text_starts_with(match->group[2].text, "not present")) {
        reading->firmware.event.module = match->group[2];
    }
}

/* ---- Reports of one line ---- */

static uint64_t hex_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found != NULL ? strtoull(found + strlen(label), NULL, 16) : 0;
}

static void edac_error(struct reading *reading, const struct match *match)
{
    struct event event = new_event(match, LAYER_EDAC);
    const char *label = match->group[4].text;
    const char *place = match->group[5].text;
    event.class =
        text_equal(match->group[2].text, "CE") ? EVENT_ECC_CORRECTED : EVENT_ECC_UNCORRECTED;
    event.count = MAX_OF(1, MIN_OF(number(match, 1, 10), UINT32_MAX));
    event.what = match->group[3];
    event.address = hex_after(place, "page:") << EVENT_PAGE_SHIFT | hex_after(place, "offset:");
    if (!text_equal(label, "unknown memory") && !text_equal(label, "any memory")) {
        event.module = match->group[4];
    }
    emit(reading, &event);
}

static void page_by_address(struct reading *reading, const struct match *match)
{
    struct event event = new_event(match, LAYER_PAGE);
    event.address = number(match, 1, 16);
    emit(reading, &event);
}

static void page_by_number(struct reading *reading, const struct match *match)
{
    struct event event = new_event(match, LAYER_PAGE);
    event.address = number(match, 1, 16) << EVENT_PAGE_SHIFT;
    emit(reading, &event);
}

static void notice(struct reading *reading, const struct match *match)
{
    struct event event = new_event(match, LAYER_NOTICE);
    emit(reading, &event);
}

static void collector(struct reading *reading, const struct match *match)
{
    (void)match;
    reading->collector = true;
}

#define HEX "([0-9a-f]+)"
#define DECIMAL "([0-9]+)"
#define HARDWARE "\\[Hardware Error]: *"
#define BANK "^(mce: )?" HARDWARE
#define DECODER "^" HARDWARE
#define FIRMWARE "^([{][0-9]+[}])?" HARDWARE

/* Patterns are anchored, because other kernel messages quote names that users choose. */
const struct rule log_rules[] = {
    {BANK "Machine check events logged", .apply = notice},
    {"^(mce: )?(CPU[0-9]+ BANK[0-9]+ )?CMCI storm detected", .apply = notice},

    {BANK "CPU " DECIMAL ": Machine Check( Exception)?: [0-9a-f]+ Bank " DECIMAL ": " HEX,
     .apply = bank_begins},
    {BANK "TSC [0-9a-f]+ ADDR " HEX, .apply = bank_address},
    {BANK "PROCESSOR " DECIMAL ":", .apply = bank_ends},

    {DECODER "Corrected error, no action", .apply = decoder_heading, .class = EVENT_MCE_CORRECTED},
    {DECODER "(Deferred error|Uncorrected, software|System Fatal error)", .apply = decoder_heading,
     .class = EVENT_MCE_UNCORRECTED},
    {DECODER "CPU:" DECIMAL "( [(][0-9a-f:]+[)])? MC" DECIMAL "_STATUS\\[.*]: 0x" HEX,
     .apply = decoder_status},
    {DECODER "(.+) Ext\\. Error Code", .apply = decoder_explains},
    {DECODER "MC[0-9]+ Error[^:]*: ([^.]+)", .apply = decoder_explains},
    {DECODER "(cache level|internal): ", .apply = decoder_ends},

    {FIRMWARE "event severity: ", .apply = firmware_begins},
    {FIRMWARE "Error [0-9]+, type: ([a-z]+)", .apply = section_begins},
    {FIRMWARE "section[_ ]type: (.+)", .apply = section_type},
    {FIRMWARE "physical_address: 0x" HEX, .apply = section_address},
    {FIRMWARE "error_type: [0-9]+, (.+)", .apply = section_explains},
    {FIRMWARE "fru_text: (.*DIMM.*)", .apply = section_module},
    {FIRMWARE "DIMM location: (.+)", .apply = section_module},

    {"^EDAC MC[0-9]+: " DECIMAL " (CE|UE) (.* )?on ([^(]+)(.*)", .apply = edac_error},

    /* Other "Memory failure" lines also appear when a page is retired for corrected errors. */
    {"^Memory failure: 0x" HEX ": (recovery action|already hardware poisoned|corrupted page|"
     "memory outside kernel control|.*hardware memory corruption)",
     .apply = page_by_number, .class = EVENT_ECC_UNCORRECTED, .what = "a page was poisoned"},
    {"^mce: Uncorrected hardware memory error in user-access at " HEX, .apply = page_by_address,
     .class = EVENT_ECC_UNCORRECTED, .what = "a program read bad data"},
    {"^mce: Memory error not recovered", .apply = page_by_address, .class = EVENT_ECC_UNCORRECTED,
     .what = "the kernel could not recover"},
    {"^RAS: Soft-offlining pfn: 0x" HEX, .apply = page_by_number, .class = EVENT_ECC_CORRECTED,
     .what = "a page was retired after repeated errors"},

    {"^RAS: Correctable Errors collector initialized", .apply = collector},
    {"^(mce: |[{][0-9]+[}])?" HARDWARE, .apply = NULL},
    {"^(EDAC |Memory failure: |MCE: Killing |BERT: |[Ss]oft[ _-]offline)", .apply = NULL},
};

const size_t log_rule_count = COUNT_OF(log_rules);

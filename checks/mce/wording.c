#include "checks/mce/wording.h"

#include <inttypes.h>

struct phrase event_part(const struct event *event)
{
    if (event->module.text[0] != '\0') {
        return event->module;
    }
    if (event->status != 0) {
        return phrase_printf("CPU %" PRIu64 " bank %" PRIu64, event->cpu, event->bank);
    }
    if (event_is_ecc(event) && event->address != 0) {
        return phrase_printf("page 0x%" PRIx64, event->address >> EVENT_PAGE_SHIFT);
    }
    return phrase_printf("%s", event_is_ecc(event) ? "memory" : "machine");
}

char *event_describe(const struct event *latest, uint64_t count)
{
    struct buffer text = {0};
    buffer_printf(&text, "%" PRIu64 " %s %s%s", count,
                  event_is_corrected(latest) ? "corrected" : "uncorrected",
                  event_is_ecc(latest) ? "ECC error" : "machine check",
                  count == 1 ? "" : "s, the last");
    if (latest->address != 0) {
        buffer_printf(&text, " at address 0x%" PRIx64, latest->address);
    }
    if (latest->status != 0) {
        buffer_printf(&text, " with status 0x%016" PRIx64, latest->status);
    }
    buffer_printf(&text, " %.0f s after boot", latest->seconds);
    if (latest->what.text[0] != '\0') {
        buffer_printf(&text, " (%s)", latest->what.text);
    }
    if (latest->overflow) {
        buffer_printf(&text, ", and more that the bank could not hold");
    }
    return text.data;
}

json_t *event_details(const struct event *latest, uint64_t count)
{
    json_t *details = json_object();
    put_count(details, "count", count);
    put_real(details, "since_boot_seconds", latest->seconds);
    if (latest->address != 0) {
        put_hex(details, "address", latest->address);
    }
    if (latest->status != 0) {
        put_count(details, "cpu", latest->cpu);
        put_count(details, "bank", latest->bank);
        put_hex(details, "status", latest->status);
        put_bool(details, "overflow", latest->overflow);
    }
    return details;
}

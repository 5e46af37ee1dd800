/* How an error appears in a finding. Pure. */
#ifndef CHECKS_MCE_WORDING_H
#define CHECKS_MCE_WORDING_H

#include "checks/mce/event.h"
#include "lib/json.h"

/* The DIMM's label, else "CPU 1 bank 2", else the page. Never a guess. */
struct phrase event_part(const struct event *event);
/* For `count` errors, of which `latest` is the last. The caller frees the result. */
char *event_describe(const struct event *latest, uint64_t count) NEVER_NULL;
json_t *event_details(const struct event *latest, uint64_t count);

#endif

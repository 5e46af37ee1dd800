/* Reads the BMC's event log, as `ipmitool sel list` and `sel elist` print it. Pure. */
#ifndef CHECKS_MCE_SEL_H
#define CHECKS_MCE_SEL_H

#include "checks/mce/event.h"

/* The mark of an empty log. */
#define SEL_START "start"

/* Stands for the listing's last record, in any time zone and language. */
struct phrase sel_mark(const char *listing);
/* Where the records after the mark begin. If it is gone, as after a clearing, all are newer. */
const char *sel_after(const char *listing, const char *mark);
/* Passes on the errors among the records from `from` up to `end`, or to the last if it is NULL. */
void sel_decode(const char *from, const char *end, struct event_sink sink);
/* From `sel info`: whether the BMC has no room for further records. */
bool sel_is_full(const char *info);

#endif

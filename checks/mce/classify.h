/* Turns kernel log lines into events, by the table in rules.c. Pure. */
#ifndef CHECKS_MCE_CLASSIFY_H
#define CHECKS_MCE_CLASSIFY_H

#include "checks/mce/event.h"

struct classifier;

struct classifier *classifier_create(struct event_sink sink) NEVER_NULL;
/* `text` is the kernel's message, with no prefix. True if the line is worth keeping as evidence. */
bool classifier_feed(struct classifier *classifier, const char *text, double seconds);
/* Some reports span lines and have no last one. Call this when no more can follow. */
void classifier_flush(struct classifier *classifier);
/* Whether the kernel announced the collector that holds corrected DRAM errors back. */
bool classifier_saw_collector(const struct classifier *classifier);
void classifier_destroy(struct classifier *classifier);

#endif

/* What the classifier and its rule table share. */
#ifndef CHECKS_MCE_RULES_H
#define CHECKS_MCE_RULES_H

#include "checks/mce/event.h"

#define MAX_GROUPS 8

/* A report whose lines are still coming. Different layers' lines interleave. */
struct draft {
    bool open;
    struct event event;
};

struct reading {
    struct event_sink sink;
    struct draft bank;
    struct draft decoder;
    struct draft firmware;
    bool firmware_named_processor; /* a report describes one processor error in several sections */
    bool collector;
};

struct match {
    const struct rule *rule;
    double seconds;
    struct phrase group[MAX_GROUPS]; /* "" for one that took no part */
};

struct rule {
    const char *pattern; /* a POSIX extended expression */
    /* NULL: the line is only evidence. */
    void (*apply)(struct reading *reading, const struct match *match);
    enum event_class class; /* for an `apply` that serves several rules */
    const char *what;
};

/* The first that matches applies. */
extern const struct rule log_rules[];
extern const size_t log_rule_count;

void reading_flush(struct reading *reading);

#endif

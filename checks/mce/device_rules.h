/* Two tables read a line about a device: one says whom it is about, the other what it means. */
#ifndef CHECKS_MCE_DEVICE_RULES_H
#define CHECKS_MCE_DEVICE_RULES_H

#include "checks/mce/event.h"

/* Who is speaking. A subject and a rule go together if they share a bit. */
enum speaker {
    SAYS_ATA = 1 << 0,
    SAYS_SCSI = 1 << 1,
    SAYS_BLOCK = 1 << 2,
    SAYS_NVME = 1 << 3,
    SAYS_CAM = 1 << 4, /* FreeBSD's storage layer */
    SAYS_ADAPTER = 1 << 5,
    SAYS_PCI = 1 << 6,
    SAYS_CORE = 1 << 7,
};

struct subject_rule {
    const char *pattern;
    unsigned speakers; /* 0: a device that is not judged, such as an optical drive */
    /* The groups that hold each name, or 0. With none, and no `fixed`, it continues a message. */
    unsigned char node, address, port, name, serial;
    const char *fixed;
};

/* In rising order. */
enum weight {
    WEIGHT_ATTACH,  /* a drive has appeared */
    WEIGHT_CONTEXT, /* kept with the lines that do tell */
    WEIGHT_EXCUSE,  /* the drive rightly refused a request */
    WEIGHT_HINT,    /* healthy machines say this too, at times */
    WEIGHT_SYMPTOM, /* a request failed, for whatever cause */
    WEIGHT_CAUSE,
};

struct device_rule {
    unsigned speakers;
    enum weight weight;
    enum event_class class; /* EVENT_DISK stands for a tape drive too */
    const char *what;
    const char *pattern;
};

/* In both, the first that matches applies. */
extern const struct subject_rule subject_rules[];
extern const size_t subject_rule_count;
extern const struct device_rule device_rules[];
extern const size_t device_rule_count;

#endif

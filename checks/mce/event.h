/* One layer's report of a hardware error. Sources produce these, and the judge consumes them. */
#ifndef CHECKS_MCE_EVENT_H
#define CHECKS_MCE_EVENT_H

#include <stdint.h>

#include "lib/text.h"

#define EVENT_PAGE_SHIFT 12

enum event_class {
    EVENT_MCE_CORRECTED,
    EVENT_MCE_UNCORRECTED,
    EVENT_ECC_CORRECTED,
    EVENT_ECC_UNCORRECTED,
    EVENT_CLASS_COUNT,
};

/* Who reported it. One error can be reported by several layers; later ones here know more. */
enum event_layer {
    LAYER_NOTICE,  /* "something was logged": rate-limited, so never a count */
    LAYER_PAGE,    /* the kernel took a page out of use; it says so in several lines */
    LAYER_BANK,    /* a machine-check bank's raw registers */
    LAYER_DECODER, /* the same, in the words of the vendor's decoder */
    LAYER_FIRMWARE,
    LAYER_EDAC,
};

struct event {
    enum event_class class;
    enum event_layer layer;
    double seconds; /* on the log's clock */
    uint64_t count;
    bool overflow;    /* the hardware lost further errors */
    uint64_t address; /* physical; 0 when unknown */
    uint64_t status;  /* MCi_STATUS; 0 when unknown, and then so are `cpu` and `bank` */
    uint64_t cpu;
    uint64_t bank;
    struct phrase module; /* the DIMM's label, or "" */
    struct phrase what;   /* "memory read error", or "" */
};

struct event_sink {
    void (*take)(void *context, const struct event *event);
    void *context;
};

static inline bool event_is_corrected(const struct event *event)
{
    return event->class == EVENT_MCE_CORRECTED || event->class == EVENT_ECC_CORRECTED;
}

static inline bool event_is_ecc(const struct event *event)
{
    return event->class == EVENT_ECC_CORRECTED || event->class == EVENT_ECC_UNCORRECTED;
}

#endif

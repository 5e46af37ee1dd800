/*
 * Turns a series of samples into findings, each reported once. A problem counts once two samples
 * in a row show it. If power saving could explain it, it waits for load or for the end.
 */
#ifndef CHECKS_PCI_HISTORY_H
#define CHECKS_PCI_HISTORY_H

#include "checks/pci/judge.h"

/* Start from {.step = ..., .speed_only_warns = ...}. */
struct pci_history {
    struct step *step;
    bool speed_only_warns;
    uint64_t samples;
    double last_seconds;
    struct pci_record *records;
    size_t count;
    json_t *healthy; /* the set of link problems that some sample ruled out */
};

/* `seconds` is when the sample was taken, from any fixed start. */
void pci_history_add(struct pci_history *history, const struct pci_tree *tree, double seconds);
/* Whether the last sample showed a problem for the first time, so that another should follow. */
bool pci_history_in_doubt(const struct pci_history *history);
/* Whether a link will fail at the end, unless a sample catches it at full speed before then. */
bool pci_history_awaits_load(const struct pci_history *history);
/* Reports what still waits, and releases the history. */
void pci_history_finish(struct pci_history *history);

#endif

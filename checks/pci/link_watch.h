/* Finds links that retrain, and devices that leave the bus, from one sample to the next. */
#ifndef CHECKS_PCI_LINK_WATCH_H
#define CHECKS_PCI_LINK_WATCH_H

#include "checks/pci/judge.h"
#include "checks/pci/ledger.h"

/* Start from {.ledger = ...}. */
struct pci_link_watch {
    struct pci_ledger *ledger;
    uint64_t changes;
    bool in_doubt;  /* another sample should follow soon */
    json_t *latest; /* by address: what the samples so far left off with */
};

void pci_link_watch_add(struct pci_link_watch *watch, const struct pci_tree *tree);
void pci_link_watch_free(struct pci_link_watch *watch);

#endif

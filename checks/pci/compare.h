/* One function beside one expectation, aspect by aspect. Pure. */
#ifndef CHECKS_PCI_COMPARE_H
#define CHECKS_PCI_COMPARE_H

#include "checks/pci/expectation.h"
#include "checks/pci/judge.h"

enum standing {
    STANDING_UNREADABLE,
    STANDING_BELOW,
    STANDING_MATCH,
    STANDING_OTHER, /* above, or on another kind of bus */
};

struct comparison {
    struct phrase expected, found;
    enum standing standing;
    enum pci_problem_kind shortfall; /* what it is to be below */
    bool overrides;                  /* the general rule of that kind */
};

struct comparisons {
    struct comparison items[4];
    size_t count;
};

struct comparisons pci_compare(const struct pci_expectation *wanted, const struct pci_tree *tree,
                               const struct pci_function *function);

#endif

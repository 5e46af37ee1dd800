/* Holds one reading of the tree against what a profile expects. Pure. */
#ifndef CHECKS_PCI_EXPECT_H
#define CHECKS_PCI_EXPECT_H

#include "checks/pci/expectation.h"
#include "checks/pci/judge.h"

/*
 * Puts the mismatches in place of the problems of the general rules that they override. False, with
 * the first reason in `unread`, if an expectation finds no device or cannot be read.
 */
bool pci_expect_apply(const struct record_list *expectations, const struct pci_tree *tree,
                      struct pci_problems *problems, struct error *unread);
/* The table of expectations, if there are any. */
void pci_expect_describe(struct step *step, const struct record_list *expectations,
                         const struct pci_tree *tree);

#endif

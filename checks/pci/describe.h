/* What a report says of the tree, apart from findings. */
#ifndef CHECKS_PCI_DESCRIBE_H
#define CHECKS_PCI_DESCRIBE_H

#include "checks/step.h"
#include "lib/pci/tree.h"

/* The table of paths, and the registers behind it as a dump that `lspci -F` reads. */
void pci_describe_tree(struct step *step, const struct pci_tree *tree, const char *dump_name);
/* Lists every speed that this reading cannot judge as not tested. */
void pci_describe_blind_spots(struct step *step, const struct pci_tree *tree);
/* The functions whose running and expected speeds are both known. */
size_t pci_count_judged(const struct pci_tree *tree);

#endif

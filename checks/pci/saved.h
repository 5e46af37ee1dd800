/* The pci check on a saved dump, for `qualify judge`. */
#ifndef CHECKS_PCI_SAVED_H
#define CHECKS_PCI_SAVED_H

#include "checks/check.h"

bool pci_recognise(const struct saved_output *file);
enum outcome pci_judge_saved(struct step *step, const struct saved_output *file,
                             struct error *error);

#endif

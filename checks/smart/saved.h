/* The hooks of `qualify judge`, for saved smartctl output. */
#ifndef CHECKS_SMART_SAVED_H
#define CHECKS_SMART_SAVED_H

#include "checks/check.h"

/* Also true for the forms of smartctl's output that smart_judge_saved() refuses. */
bool smart_recognise(const struct saved_output *file);
enum outcome smart_judge_saved(struct step *step, const struct saved_output *file,
                               struct error *error);

#endif

/* The values of one step, whether they come from a file or from --set. */
#ifndef QUALIFY_PROFILE_STEP_H
#define QUALIFY_PROFILE_STEP_H

#include "qualify/profile/profile.h"

/* From a mapping that shape_profile() has accepted. `watching` is true under `watch:`. */
bool profile_step_read(struct profile_step *step, const struct node *map, bool watching,
                       struct error *error);
/* Sets what `value->key` names. A check's own option is judged later, together with the others. */
bool profile_step_set(struct profile_step *step, const struct node *value, bool watching,
                      struct error *error);
bool profile_step_check_options(const struct profile_step *step, struct error *error);

#endif

/* The one form that a profile's shorthands are brought into. */
#ifndef QUALIFY_PROFILE_SHAPE_H
#define QUALIFY_PROFILE_SHAPE_H

#include "qualify/profile/profile.h"

/*
 * Checks the keys of one file. Afterwards `name`, `description` and `extends` are scalars; `watch`,
 * `stages` and every stage's `steps` exist, and are lists of mappings; and every step names a real
 * check and holds known keys alone. Values are left for after `extends` is resolved.
 */
bool shape_profile(struct node *root, const struct name_list *templates, struct error *error);

/* The stage's own name, or "stage 2" for `index` 1. The caller frees it. */
char *shape_stage_name(const struct node *stage, size_t index) NEVER_NULL;

#endif

/* Which keys may stand where in a profile, and what to say of one that may not. */
#ifndef QUALIFY_PROFILE_KEYS_H
#define QUALIFY_PROFILE_KEYS_H

#include "qualify/profile/profile.h"

/* What every step takes beside its check's options. The rows describe struct profile_step. */
extern const struct option_table step_keys;
/* The row of a stage's `duration`. */
extern const struct option_spec stage_duration;

/* It first removes the keys that exist only to hold anchors. */
bool keys_check_profile(struct node *root, const struct name_list *templates, struct error *error);
bool keys_check_stage(const struct node *stage, struct error *error);
bool keys_check_step(const struct node *step, const struct check *check, struct error *error);
/* False if `text` is a key and its value, run together. */
bool keys_check_spacing(const char *text, struct place place, struct error *error);
/* For a step without the key `check`. False. */
bool keys_explain_missing_check(const struct node *step, struct error *error);

/* The row of an option of the check, or of step_keys. NULL, with a suggestion, if there is none. */
const struct option_spec *keys_find_option(const struct check *check, const char *key,
                                           struct error *error);

#endif

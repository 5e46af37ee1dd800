/* Finds a profile, built in or on disk, and those that it extends. */
#ifndef QUALIFY_PROFILE_SOURCE_H
#define QUALIFY_PROFILE_SOURCE_H

#include "qualify/profile/profile.h"

enum {
    SOURCE_SIZE_LIMIT = 1 << 20,
    SOURCE_CHAIN_LIMIT = 16,
};

/*
 * Merges the profile's `watch` and `stages` into `tree`, an empty mapping. Of `profile` it fills
 * the name, description, source, files and places.
 */
bool source_read(const char *name, struct profile *profile, struct node *tree, struct error *error);

#endif

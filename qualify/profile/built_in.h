/* The files of profiles/, compiled in by packaging/embed-profiles. */
#ifndef QUALIFY_PROFILE_BUILT_IN_H
#define QUALIFY_PROFILE_BUILT_IN_H

#include <stddef.h>

struct built_in_profile {
    const char *name;
    const unsigned char *text; /* ends with NUL */
};

/* Ends with a NULL name. */
extern const struct built_in_profile built_in_profiles[];

#endif

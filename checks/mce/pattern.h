/* The POSIX extended expressions of the rule tables. */
#ifndef CHECKS_MCE_PATTERN_H
#define CHECKS_MCE_PATTERN_H

#include <regex.h>

#include "lib/text.h"

#define MAX_GROUPS 8
#define HEX "([0-9a-f]+)"
#define DECIMAL "([0-9]+)"

/* `flags` are regcomp()'s. Release it with regfree(). */
void pattern_compile(regex_t *pattern, const char *expression, int flags);
/* `groups` is NULL, or has room for MAX_GROUPS. Each is trimmed, and "" if it took no part. */
bool pattern_matches(const regex_t *pattern, const char *text, struct phrase *groups);

#endif

/* The text that `sha256sum` writes and `sha256sum -c` reads. */
#ifndef REPORTS_SIGNING_SUMS_H
#define REPORTS_SIGNING_SUMS_H

#include "reports/signing/members.h"

/* Appends a line for each plain file but the two of the seal, in the list's order. */
void sums_format(const struct member_list *files, struct buffer *text);

/*
 * Adds the name and digest from each valid line to `listed`, and sorts it. If a line is invalid, or
 * there is none, the result is false, and `listed` still holds the others. The names are untrusted:
 * compare them, and never open them.
 */
bool sums_parse(const struct buffer *text, struct member_list *listed, struct error *error);

#endif

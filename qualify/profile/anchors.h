/* A document's anchors, and the count of its size, which is what stops an alias bomb. */
#ifndef QUALIFY_PROFILE_ANCHORS_H
#define QUALIFY_PROFILE_ANCHORS_H

#include "qualify/profile/document.h"

/* Start from {.templates = ...}. */
struct anchors {
    struct anchor *items;
    size_t count;
    size_t values;
    size_t text_bytes;
    struct name_list *templates;
};

/* Counts a value and all within it against the document's limits. */
bool anchors_count(struct anchors *anchors, const struct node *value, size_t depth,
                   struct error *error);
/* Keeps a copy of the finished value. `top_key` is its key at the top level, or NULL. */
bool anchors_define(struct anchors *anchors, const char *name, const struct node *value,
                    const char *top_key, struct error *error);
/* A copy of the latest value of that name, for the alias at `place`; NULL on error. */
struct node *anchors_expand(struct anchors *anchors, const char *name, struct place place,
                            size_t depth, struct error *error);
void anchors_free(struct anchors *anchors);

#endif

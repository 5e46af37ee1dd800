#include "reports/highlights.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reports/groups.h"
#include "reports/wording.h"

#define MOST_ALTERNATIVES 3U

enum rank {
    RANK_HEADLINE, /* time, rates, and the worst latency */
    RANK_RESULT,   /* counts that are not zero, and texts */
    RANK_EXTENT,
    RANK_ZERO,
    RANK_DETAIL,
    RANK_NEVER,
};

static bool is_all_zero(const json_t *values)
{
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        if (!json_is_number(value) || json_number_value(value) != 0) {
            return false;
        }
    }
    return true;
}

static enum rank rank_of(const char *name, const json_t *values)
{
    if (is_all_zero(values)) {
        return word_has_unit(name) ? RANK_NEVER : RANK_ZERO;
    }
    if (text_equal(name, "seconds") || text_ends_with(name, "_bytes_per_second") ||
        text_equal(name, "read_latency_max_seconds") ||
        text_equal(name, "write_latency_max_seconds")) {
        return RANK_HEADLINE;
    }
    if (strstr(name, "_latency_") != NULL || text_ends_with(name, "_per_second") ||
        text_ends_with(name, "_cpu_percent")) {
        return RANK_DETAIL;
    }
    return !word_has_unit(name) || text_ends_with(name, "_percent") ? RANK_RESULT : RANK_EXTENT;
}

json_t *highlights_of(const json_t *steps, size_t most)
{
    json_t *all = json_object();
    const char *name = NULL;
    json_t *value = NULL;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        json_object_foreach (json_object_get(step, "measurements"), name, value) {
            /* A step that never ran did not measure zero. */
            if (get_count(step, "attempts") > 0 || !json_is_number(value) ||
                json_number_value(value) != 0) {
                group_add(all, name, value);
            }
        }
    }
    json_t *chosen = json_object();
    for (enum rank rank = 0; rank < RANK_NEVER; rank++) {
        json_object_foreach (all, name, value) {
            if (json_object_size(chosen) < most && rank_of(name, value) == rank) {
                put_bool(chosen, name, true);
            }
        }
    }
    json_t *highlights = json_object();
    json_object_foreach (all, name, value) {
        if (json_object_get(chosen, name) != NULL) {
            put(highlights, name, json_incref(value));
        }
    }
    json_decref(chosen);
    json_decref(all);
    return highlights;
}

static char *word_alternatives(const char *name, const json_t *values)
{
    json_t *distinct = json_object();
    struct buffer text = {0};
    buffer_add(&text, "", 0);
    for (size_t i = 0; i < json_array_size(values); i++) {
        char *word = word_value(name, json_array_get(values, i));
        size_t known = json_object_size(distinct);
        put_bool(distinct, word, true);
        if (json_object_size(distinct) > known && known <= MOST_ALTERNATIVES) {
            buffer_printf(&text, "%s%s", known > 0 ? " or " : "",
                          known < MOST_ALTERNATIVES ? word : "others");
        }
        free(word);
    }
    json_decref(distinct);
    return text.data;
}

char *word_range(const char *name, const json_t *values)
{
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        if (!json_is_number(value)) {
            return word_alternatives(name, values);
        }
        low = fmin(low, json_number_value(value));
        high = fmax(high, json_number_value(value));
    }
    struct phrase least = word_number(name, low);
    struct phrase most = word_number(name, high);
    return text_equal(least.text, most.text) ? must_copy(least.text)
                                             : text_printf("%s to %s", least.text, most.text);
}

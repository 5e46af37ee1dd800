#include "reports/signing/members.h"

#include <stdlib.h>
#include <string.h>

struct member *member_add(struct member_list *list, const char *name)
{
    if (list->count == list->capacity) {
        list->capacity = MAX_OF(16, 2 * list->capacity);
        list->members = must_resize(list->members, list->capacity, sizeof *list->members);
    }
    struct member *member = &list->members[list->count++];
    *member = (struct member){.name = must_copy(name)};
    return member;
}

static int compare_members(const void *a, const void *b)
{
    return strcmp(((const struct member *)a)->name, ((const struct member *)b)->name);
}

void members_sort(struct member_list *list)
{
    if (list->count > 1) {
        qsort(list->members, list->count, sizeof *list->members, compare_members);
    }
}

const struct member *member_find(const struct member_list *list, const char *name)
{
    const struct member wanted = {.name = (char *)name};
    return list->count == 0
               ? NULL
               : bsearch(&wanted, list->members, list->count, sizeof wanted, compare_members);
}

void members_free(struct member_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->members[i].name);
        buffer_free(&list->members[i].bytes);
    }
    free(list->members);
    *list = (struct member_list){0};
}

bool member_is_seal(const struct member *member)
{
    return text_equal(member->name, SUMS_NAME) || text_equal(member->name, SIGNATURE_NAME);
}

const char *member_kind_text(enum member_kind kind)
{
    static const char *const texts[] = {
        [MEMBER_FILE] = "a file",
        [MEMBER_FOLDER] = "a folder",
        [MEMBER_LINK] = "a symbolic link",
        [MEMBER_SPECIAL] = "a pipe, socket or device",
    };
    return texts[kind];
}

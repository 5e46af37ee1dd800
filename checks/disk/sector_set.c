#include "checks/disk/sector_set.h"

#include <stdlib.h>
#include <string.h>

static uint64_t end_of(struct sectors range)
{
    return range.lba + range.count;
}

/* The index of the first range that holds `lba` or lies beyond it. */
static size_t search(const struct sector_set *set, uint64_t lba)
{
    size_t low = 0;
    size_t high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (end_of(set->ranges[middle]) <= lba) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

bool sector_set_overlaps(const struct sector_set *set, struct sectors sectors)
{
    size_t index = search(set, sectors.lba);
    return index < set->count && set->ranges[index].lba < end_of(sectors);
}

bool sector_set_add(struct sector_set *set, struct sectors sectors)
{
    if (set->ranges == NULL) {
        set->ranges = must_alloc(SECTOR_SET_RANGES, sizeof *set->ranges);
    }
    size_t index = search(set, sectors.lba);
    struct sectors *next = &set->ranges[index];
    size_t following = set->count - index;
    if (following > 0 && next->lba < end_of(sectors)) {
        return false;
    }
    bool joins_previous = index > 0 && end_of(next[-1]) == sectors.lba;
    bool joins_next = following > 0 && next->lba == end_of(sectors);
    if (joins_previous && joins_next) {
        next[-1].count += sectors.count + next->count;
        memmove(next, next + 1, (following - 1) * sizeof *next);
        set->count--;
    } else if (joins_previous) {
        next[-1].count += sectors.count;
    } else if (joins_next) {
        *next = (struct sectors){sectors.lba, next->count + sectors.count};
    } else if (set->count < SECTOR_SET_RANGES) {
        memmove(next + 1, next, following * sizeof *next);
        *next = sectors;
        set->count++;
    } else {
        set->overflowed = true;
    }
    return true;
}

void sector_set_free(struct sector_set *set)
{
    free(set->ranges);
    *set = (struct sector_set){0};
}

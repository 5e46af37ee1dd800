/* EDAC's counters: by module in dimmN/ or rankN/, or on older kernels by row in csrowN/. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/os/linux/sysfs.h"
#include "lib/os/machine_check.h"

#define MOST_CHANNELS 16

static bool is_numbered_as(const char *name, const char *prefix)
{
    return text_starts_with(name, prefix) && isdigit((unsigned char)name[strlen(prefix)]);
}

/* A module with several ranks has one label and several counters. */
static struct ecc_counter *counter_for(struct ecc_counters *counters, const char *label)
{
    for (size_t i = 0; i < counters->count; i++) {
        if (text_equal(counters->items[i].label.text, label)) {
            return &counters->items[i];
        }
    }
    counters->items = must_resize(counters->items, counters->count + 1, sizeof *counters->items);
    counters->items[counters->count] = (struct ecc_counter){.label = phrase_printf("%s", label)};
    return &counters->items[counters->count++];
}

static struct phrase read_label(struct sysfs_path path)
{
    struct phrase label;
    (void)sysfs_text(path, label.text, sizeof label.text);
    return label;
}

/* False if there is no such counter. */
static bool add(struct ecc_counters *counters, struct sysfs_path path, uint64_t *sum)
{
    uint64_t count = 0;
    bool known = sysfs_number(path, &count);
    counters->incomplete |= !known && errno != ENOENT;
    *sum += count;
    return known;
}

/* The files are named `before`, "ce" or "ue", and `after`. */
static bool add_both(struct ecc_counters *counters, const char *label,
                     const struct sysfs_path *folder, const char *before, const char *after)
{
    struct ecc_counter *counter = counter_for(counters, label);
    bool known = add(counters, sysfs_join(folder, "%sce%s", before, after), &counter->corrected);
    return add(counters, sysfs_join(folder, "%sue%s", before, after), &counter->uncorrected) ||
           known;
}

static bool read_module(struct ecc_counters *counters, const struct sysfs_path *module)
{
    return add_both(counters, read_label(sysfs_join(module, "dimm_label")).text, module, "dimm_",
                    "_count");
}

static bool read_row(struct ecc_counters *counters, const struct sysfs_path *row)
{
    struct phrase label = {""};
    size_t channels = 0;
    for (unsigned channel = 0; channel < MOST_CHANNELS; channel++) {
        struct sysfs_path count = sysfs_join(row, "ch%u_ce_count", channel);
        if (sysfs_exists(count)) {
            label = read_label(sysfs_join(row, "ch%u_dimm_label", channel));
            channels += add(counters, count, &counter_for(counters, label.text)->corrected);
        }
    }
    /* Uncorrected errors are counted for the whole row, which can span modules. */
    (void)add(counters, sysfs_join(row, "ue_count"),
              &counter_for(counters, channels == 1 ? label.text : "")->uncorrected);
    return channels > 0;
}

static bool read_each(struct ecc_counters *counters, const struct sysfs_path *folder,
                      const char *prefix,
                      bool (*read_one)(struct ecc_counters *, const struct sysfs_path *))
{
    struct name_list list = {0};
    struct error error = {0};
    bool listed = directory_list(folder->text, &list, &error);
    counters->incomplete |= !listed && error.code != ENOENT;
    bool any = false;
    for (size_t i = 0; i < list.count; i++) {
        if (is_numbered_as(list.names[i], prefix)) {
            struct sysfs_path entry = sysfs_join(folder, "%s", list.names[i]);
            any |= read_one(counters, &entry);
        }
    }
    name_list_free(&list);
    return any;
}

/* A kernel can show the same errors in both layouts, so only one is read. */
static bool read_controller(struct ecc_counters *counters, const struct sysfs_path *controller)
{
    bool placed = read_each(counters, controller, "dimm", read_module) ||
                  read_each(counters, controller, "rank", read_module) ||
                  read_each(counters, controller, "csrow", read_row);
    return add_both(counters, "", controller, "", placed ? "_noinfo_count" : "_count");
}

struct ecc_counters os_ecc_counters(void)
{
    struct ecc_counters counters = {0};
    struct sysfs_path top = sysfs_path("/sys/devices/system/edac/mc");
    (void)read_each(&counters, &top, "mc", read_controller);
    return counters;
}

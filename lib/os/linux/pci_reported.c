#include "lib/os/linux/pci_reported.h"

#include <stdlib.h>
#include <string.h>

/* The field of a disk's `stat` that counts milliseconds with requests in flight, from 1. */
#define STAT_BUSY_FIELD 10

static void keep_counter(struct pci_facts *facts, struct pci_counter counter)
{
    if (counter.count > 0 && facts->counter_count < PCI_COUNTER_LIMIT) {
        facts->counters[facts->counter_count++] = counter;
    }
}

/* Lines of "BadTLP 3", and a last one with their total. */
static bool read_counter_file(struct sysfs_path path, enum aer_severity severity,
                              struct pci_facts *facts)
{
    char text[2048];
    if (!sysfs_text(path, text, sizeof text)) {
        return false;
    }
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *number = strrchr(line, ' ');
        if (number != NULL && !text_starts_with(line, "TOTAL_")) {
            struct pci_counter counter = {.severity = severity,
                                          .count = strtoull(number, NULL, 10)};
            TEXT_FORMAT(counter.name, "%.*s", (int)(number - line), line);
            keep_counter(facts, counter);
        }
    }
    return true;
}

void pci_read_counters(const struct sysfs_path *folder, struct pci_facts *facts)
{
    static const struct {
        const char *own, *total;
    } files[] = {
        [AER_SEVERITY_CORRECTED] = {"aer_dev_correctable", "aer_rootport_total_err_cor"},
        [AER_SEVERITY_NON_FATAL] = {"aer_dev_nonfatal", "aer_rootport_total_err_nonfatal"},
        [AER_SEVERITY_FATAL] = {"aer_dev_fatal", "aer_rootport_total_err_fatal"},
    };
    for (enum aer_severity severity = 0; severity < COUNT_OF(files); severity++) {
        struct pci_counter total = {.severity = severity, .from_below = true};
        if (read_counter_file(sysfs_join(folder, "%s", files[severity].own), severity, facts)) {
            facts->counters_read = true;
        }
        if (sysfs_number(sysfs_join(folder, "%s", files[severity].total), &total.count)) {
            facts->counters_read = true;
            keep_counter(facts, total);
        }
    }
}

static enum bus_mode slot_mode(const struct sysfs_path *slot)
{
    static const char *const names[] = {
        [BUS_MODE_PCI_33] = "33 MHz PCI",
        [BUS_MODE_PCI_66] = "66 MHz PCI",
        [BUS_MODE_PCIX_66] = "66 MHz PCI-X",
        [BUS_MODE_PCIX_100] = "100 MHz PCI-X",
        [BUS_MODE_PCIX_133] = "133 MHz PCI-X",
        [BUS_MODE_PCIX_266_AT_66] = "66 MHz PCI-X 266",
        [BUS_MODE_PCIX_266_AT_100] = "100 MHz PCI-X 266",
        [BUS_MODE_PCIX_266] = "133 MHz PCI-X 266",
        [BUS_MODE_PCIX_533_AT_66] = "66 MHz PCI-X 533",
        [BUS_MODE_PCIX_533_AT_100] = "100 MHz PCI-X 533",
        [BUS_MODE_PCIX_533] = "133 MHz PCI-X 533",
    };
    char text[32];
    sysfs_text(sysfs_join(slot, "cur_bus_speed"), text, sizeof text);
    for (enum bus_mode mode = 0; mode < COUNT_OF(names); mode++) {
        if (names[mode] != NULL && text_equal(names[mode], text)) {
            return mode;
        }
    }
    return BUS_MODE_UNKNOWN;
}

/* A hot-plug controller knows even a conventional clock. A slot's address reads "0000:02:04". */
void pci_add_slot_modes(struct pci_tree *tree)
{
    struct sysfs_path folder = sysfs_path("/sys/bus/pci/slots");
    struct name_list slots = {0};
    if (!directory_list(folder.text, &slots, &(struct error){0})) {
        return;
    }
    for (size_t i = 0; i < slots.count; i++) {
        struct sysfs_path slot = sysfs_join(&folder, "%s", slots.names[i]);
        enum bus_mode mode = slot_mode(&slot);
        char text[32];
        struct pci_address at;
        if (mode == BUS_MODE_UNKNOWN ||
            !sysfs_text(sysfs_join(&slot, "address"), text, sizeof text) ||
            strchr(text, ':') == strrchr(text, ':') ||
            !pci_address_parse(phrase_printf("%s.0", text).text, &at)) {
            continue;
        }
        for (size_t j = 0; j < tree->count; j++) {
            struct pci_facts *facts = &tree->functions[j].facts;
            if (facts->address.domain == at.domain && facts->address.bus == at.bus) {
                facts->reported_bus_mode = mode;
            }
        }
    }
    name_list_free(&slots);
}

static double disk_busy_seconds(const struct sysfs_path *disk)
{
    char text[512];
    sysfs_text(sysfs_join(disk, "stat"), text, sizeof text);
    char *rest = text;
    double milliseconds = 0;
    for (int field = 0; field < STAT_BUSY_FIELD; field++) {
        milliseconds = strtod(rest, &rest);
    }
    return milliseconds / 1000;
}

/* A disk's real path passes through its controller and every bridge above that. */
void pci_add_disk_activity(struct pci_tree *tree)
{
    struct name_list disks = {0};
    struct error ignored;
    if (!directory_list(sysfs_path("/sys/block").text, &disks, &ignored)) {
        return;
    }
    for (size_t i = 0; i < disks.count; i++) {
        struct sysfs_path disk;
        if (!sysfs_resolve(sysfs_path("/sys/block/%s", disks.names[i]), &disk)) {
            continue;
        }
        double busy = disk_busy_seconds(&disk);
        for (size_t j = 0; j < tree->count; j++) {
            if (strstr(disk.text, phrase_printf("/%s/", tree->functions[j].id).text) != NULL) {
                tree->functions[j].facts.busy_seconds += busy;
            }
        }
    }
    name_list_free(&disks);
}

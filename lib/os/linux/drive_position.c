#include <ctype.h>
#include <string.h>

#include "lib/os/linux/drive_facts.h"

static bool is_numbered(const char *name, const char *prefix)
{
    return text_starts_with(name, prefix) && isdigit((unsigned char)name[strlen(prefix)]);
}

static bool is_pci_address(const char *name)
{
    size_t length = strlen(name);
    return length >= 12 && name[length - 2] == '.' && name[length - 5] == ':' &&
           name[length - 8] == ':' && strspn(name, "0123456789abcdef:.") == length;
}

/* The first entry of a folder whose name starts with `prefix`. */
static bool find_entry(const struct sysfs_path *folder, const char *prefix, struct phrase *name)
{
    struct name_list entries;
    bool found = false;
    directory_list(folder->text, &entries, &(struct error){0});
    for (size_t i = 0; !found && i < entries.count; i++) {
        found =
            text_starts_with(entries.names[i], prefix) && TEXT_COPY(name->text, entries.names[i]);
    }
    name_list_free(&entries);
    return found;
}

static void read_pci_slot(struct target *drive)
{
    struct sysfs_path slots = sysfs_path("/sys/bus/pci/slots");
    struct name_list names;
    directory_list(slots.text, &names, &(struct error){0});
    for (size_t i = 0; i < names.count; i++) {
        char address[32];
        if (SYSFS_TEXT(sysfs_join(&slots, "%s/address", names.names[i]), address) &&
            address[0] != '\0' && text_starts_with(drive->controller, address)) {
            TEXT_COPY(drive->bay, names.names[i]);
        }
    }
    name_list_free(&names);
}

static void read_controller(const struct sysfs_path *folder, struct target *drive)
{
    char speed[32];
    char lanes[8];
    TEXT_COPY(drive->controller, path_name(folder->text));
    sysfs_link_name(sysfs_join(folder, "driver"), drive->driver, sizeof drive->driver);
    if (!text_equal(drive->transport, "nvme")) {
        return;
    }
    if (SYSFS_TEXT(sysfs_join(folder, "current_link_speed"), speed) &&
        SYSFS_TEXT(sysfs_join(folder, "current_link_width"), lanes)) {
        TEXT_FORMAT(drive->link, "%s x%s", speed, lanes);
    }
    read_pci_slot(drive);
}

/* One folder on the way from the drive to the root. The nearest answer stands. */
static void read_ancestor(const struct sysfs_path *folder, struct target *drive)
{
    const char *name = path_name(folder->text);
    struct phrase entry;
    if (is_numbered(name, "ata")) {
        TEXT_COPY(drive->transport, "ata");
        TEXT_COPY(drive->port, name);
        SYSFS_TEXT(sysfs_path("/sys/class/ata_link/link%s/sata_spd", name + 3), drive->link);
    } else if (is_numbered(name, "end_device-")) {
        TEXT_COPY(drive->transport, "sas");
        if (drive->bay[0] == '\0') {
            SYSFS_TEXT(sysfs_join(folder, "sas_device/%s/bay_identifier", name), drive->bay);
        }
    } else if (is_numbered(name, "port-") && drive->port[0] == '\0') {
        TEXT_COPY(drive->port, name);
        if (find_entry(folder, "phy-", &entry)) {
            SYSFS_TEXT(sysfs_path("/sys/class/sas_phy/%s/negotiated_linkrate", entry.text),
                       drive->link);
        }
    } else if (drive->port[0] == '\0' && sysfs_exists(sysfs_join(folder, "idVendor"))) {
        TEXT_COPY(drive->transport, "usb");
        TEXT_COPY(drive->port, name);
        if (SYSFS_TEXT(sysfs_join(folder, "speed"), entry.text)) {
            TEXT_FORMAT(drive->link, "%s Mbit/s", entry.text);
        }
    } else if (is_pci_address(name) && drive->controller[0] == '\0') {
        read_controller(folder, drive);
    }
}

void drive_read_position(const struct sysfs_path *device, struct target *drive)
{
    struct sysfs_path folder = *device;
    struct phrase entry;
    /* With native multipath, a namespace belongs to a subsystem, which links to its controllers. */
    if (text_starts_with(path_name(folder.text), "nvme-subsys")) {
        for (int digit = '0'; digit <= '9'; digit++) {
            if (find_entry(device, phrase_printf("nvme%c", digit).text, &entry) &&
                sysfs_resolve(sysfs_join(device, "%s", entry.text), &folder)) {
                break;
            }
        }
    }
    const char *name = path_name(folder.text);
    TEXT_COPY(drive->address, name);
    TEXT_COPY(drive->transport, is_numbered(name, "nvme")     ? "nvme"
                                : is_numbered(name, "virtio") ? "virtio"
                                : is_numbered(name, "mmc")    ? "mmc"
                                                              : "scsi");
    if (find_entry(device, "enclosure_device:", &entry)) {
        TEXT_COPY(drive->bay, entry.text + strlen("enclosure_device:"));
        text_trim(drive->bay);
    }
    while (sysfs_ascend(&folder)) {
        read_ancestor(&folder, drive);
    }
    if (!isdigit((unsigned char)drive->link[0])) {
        drive->link[0] = '\0'; /* "<unknown>" */
    }
}

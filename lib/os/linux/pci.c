#include "lib/os/pci.h"

#include <errno.h>
#include <pci/pci.h>
#include <stdlib.h>
#include <string.h>

#include "lib/os/linux/sysfs.h"

/* The field of a disk's `stat` that counts milliseconds with requests in flight, from 1. */
#define STAT_BUSY_FIELD 10

/* libpci warns of reads that fail, which their results tell too. */
static void ignore_warning(char *format, ...)
{
    (void)format;
}

static struct pci_access *open_library(void)
{
    char parameter[] = "sysfs.path";
    struct sysfs_path folder = sysfs_path("/sys/bus/pci");
    struct pci_access *access = pci_alloc();
    access->method = PCI_ACCESS_SYS_BUS_PCI;
    access->warning = ignore_warning;
    access->id_lookup_mode = 0;
    if (pci_set_param(access, parameter, folder.text) != 0) {
        pci_cleanup(access);
        return NULL;
    }
    pci_init(access);
    return access;
}

/* Some old chips hang when undefined registers are read, so only a capability list leads on. */
static void read_config(struct pci_access *access, struct pci_facts *facts)
{
    struct pci_address at = facts->address;
    struct pci_dev *device =
        pci_get_dev(access, (int)at.domain, (int)at.bus, (int)at.device, (int)at.function);
    if (pci_read_block(device, 0, facts->config, CONFIG_HEADER_SIZE)) {
        facts->config_size = CONFIG_HEADER_SIZE;
        if (pci_header_has_capabilities(facts->config) &&
            pci_read_block(device, CONFIG_HEADER_SIZE, facts->config + CONFIG_HEADER_SIZE,
                           CONFIG_STANDARD_SIZE - CONFIG_HEADER_SIZE)) {
            facts->config_size = CONFIG_STANDARD_SIZE;
        }
    }
    pci_free_dev(device);
}

/* Not through pci_fill_info(), which ends the process if the device was just removed. */
static void read_identity(struct pci_access *access, const struct sysfs_path *folder,
                          struct pci_facts *facts)
{
    uint64_t vendor = 0;
    uint64_t device = 0;
    uint64_t class_code = 0;
    if (sysfs_number(sysfs_join(folder, "class"), &class_code)) {
        facts->class_code = (uint32_t)class_code;
    }
    if (sysfs_number(sysfs_join(folder, "vendor"), &vendor) &&
        sysfs_number(sysfs_join(folder, "device"), &device)) {
        char text[512];
        const char *name =
            pci_lookup_name(access, text, sizeof text, PCI_LOOKUP_VENDOR | PCI_LOOKUP_DEVICE,
                            (int)vendor, (int)device);
        TEXT_COPY(facts->name, name != NULL ? name : "");
    }
    facts->is_virtual = sysfs_exists(sysfs_join(folder, "physfn"));
}

static void read_driver(const struct sysfs_path *folder, struct pci_facts *facts)
{
    /* These hold a device for a guest or a program, which may never start it. */
    static const char *const stubs[] = {"vfio", "pci-stub", "pci-pf-stub", "pciback", "uio"};
    char driver[256];
    sysfs_link_name(sysfs_join(folder, "driver"), driver, sizeof driver);
    for (size_t i = 0; i < COUNT_OF(stubs); i++) {
        if (strstr(driver, stubs[i]) != NULL) {
            return;
        }
    }
    TEXT_COPY(facts->driver, driver);
}

static bool is_asleep(const struct sysfs_path *folder)
{
    char status[32];
    sysfs_text(sysfs_join(folder, "power/runtime_status"), status, sizeof status);
    return text_starts_with(status, "suspend") || text_equal(status, "resuming");
}

/* The speed reads "8.0 GT/s PCIe", "8 GT/s" or "Unknown". */
static struct pcie_link reported_link(const struct sysfs_path *folder, const char *which)
{
    char speed[32];
    uint64_t lanes = 0;
    if (!sysfs_text(sysfs_join(folder, "%s_link_speed", which), speed, sizeof speed) ||
        !sysfs_number(sysfs_join(folder, "%s_link_width", which), &lanes) || lanes > UINT8_MAX) {
        return (struct pcie_link){0};
    }
    return (struct pcie_link){pcie_generation_of(strtod(speed, NULL)), (unsigned)lanes};
}

static void read_function(struct pci_access *access, const struct sysfs_path *folder,
                          struct pci_facts *facts)
{
    /* First, since reading registers can wake it. */
    facts->asleep = is_asleep(folder);
    read_identity(access, folder, facts);
    read_driver(folder, facts);
    read_config(access, facts);
    if (facts->config_size < CONFIG_STANDARD_SIZE &&
        sysfs_exists(sysfs_join(folder, "max_link_speed"))) {
        facts->link_reported = true;
        facts->reported_capable = reported_link(folder, "max");
        facts->reported_running = reported_link(folder, "current");
    }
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
static void add_disk_activity(struct pci_tree *tree)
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

bool os_pci_read(struct pci_tree *tree, struct error *error)
{
    *tree = (struct pci_tree){0};
    struct sysfs_path devices = sysfs_path("/sys/bus/pci/devices");
    struct name_list list = {0};
    if (!directory_list(devices.text, &list, error)) {
        return error->code == ENOENT;
    }
    struct pci_access *access = open_library();
    if (access == NULL) {
        name_list_free(&list);
        return error_set(error, "this build of libpci cannot read sysfs");
    }
    for (size_t i = 0; i < list.count; i++) {
        struct pci_facts facts = {0};
        if (pci_address_parse(list.names[i], &facts.address)) {
            struct sysfs_path folder = sysfs_join(&devices, "%s", list.names[i]);
            read_function(access, &folder, &facts);
            pci_tree_add(tree, &facts);
        }
    }
    pci_cleanup(access);
    name_list_free(&list);
    pci_tree_connect(tree);
    add_disk_activity(tree);
    return true;
}

#include "lib/os/drives.h"

#include <sys/param.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/disk.h>
#include <sys/ioctl.h>

#include "lib/os/common/drives.h"
#include "lib/os/freebsd/cam.h"
#include "lib/os/freebsd/parse/geom.h"
#include "lib/os/freebsd/sysctl.h"

#define DIGITS "0123456789"

static bool describe_disk(const struct xml *mesh, const char *name, struct target *disk,
                          struct error *error)
{
    if (!geom_describe(mesh, name, disk, error)) {
        return false;
    }
    /* A RAID volume or a virtio disk is not CAM's, but may be a device in its own right. */
    if (!text_equal(disk->transport, "virtual") && !cam_describe(name, disk, &(struct error){0})) {
        drive_find_controller(name, disk);
    }
    return true;
}

/* "sa0" for each of a drive's nodes (sa0, nsa0, esa0, nsa0.1, sa0.ctl); "" for any other node. */
static struct phrase tape_of_node(const char *node)
{
    const char *name = node + (node[0] == 'n' || node[0] == 'e');
    size_t digits = text_starts_with(name, "sa") ? strspn(name + 2, DIGITS) : 0;
    return phrase_printf("%.*s", digits > 0 ? (int)digits + 2 : 0, name);
}

static bool describe_tape(const char *name, struct target *tape, struct error *error)
{
    *tape = (struct target){.kind = TARGET_TAPE, .transport = "scsi"};
    TEXT_FORMAT(tape->path, "/dev/n%s", name);
    bool ok = cam_describe(name, tape, error);
    target_choose_id(tape);
    return ok;
}

static void list_tapes(struct target_list *drives)
{
    struct name_list nodes = {0};
    struct error error = {0};
    (void)directory_list("/dev", &nodes, &error);
    drive_names_sort(&nodes);
    for (size_t i = 0; i < nodes.count; i++) {
        const char *node = nodes.names[i];
        struct target tape;
        if (text_equal(tape_of_node(node).text, node)) {
            if (!describe_tape(node, &tape, &error)) {
                TEXT_COPY(tape.unusable, error.message);
            }
            target_list_add(drives, &tape);
        }
    }
    name_list_free(&nodes);
}

bool os_list_drives(struct target_list *drives, struct error *error)
{
    struct xml *mesh = sysctl_xml("kern.geom.confxml", "mesh", error);
    struct name_list names = {0};
    bool ok = mesh != NULL;
    geom_list_disks(mesh, &names);
    for (size_t i = 0; ok && i < names.count; i++) {
        struct target disk;
        ok = describe_disk(mesh, names.names[i], &disk, error);
        /* A USB disk without a size is an empty card reader. */
        if (ok && (disk.size_bytes > 0 || !text_equal(disk.transport, "usb"))) {
            target_list_add(drives, &disk);
        }
    }
    name_list_free(&names);
    xml_free(mesh);
    list_tapes(drives);
    return ok;
}

static bool describe(const struct stat *status, const char *path, struct target *target,
                     struct error *error)
{
    if (S_ISREG(status->st_mode)) {
        return drive_describe_image(status, path, target, error);
    }
    if (!S_ISCHR(status->st_mode)) {
        return error_set(error, "%s is not a disk, an image file or a tape drive", path);
    }
    /* The kernel's own name, whichever link or alias led here. */
    char node[SPECNAMELEN + 1];
    devname_r(status->st_rdev, S_IFCHR, node, sizeof node);
    struct phrase tape = tape_of_node(node);
    if (tape.text[0] != '\0') {
        return describe_tape(tape.text, target, error);
    }
    struct xml *mesh = sysctl_xml("kern.geom.confxml", "mesh", error);
    bool ok = mesh != NULL && describe_disk(mesh, node, target, error);
    xml_free(mesh);
    return ok;
}

bool os_describe_path(const char *path, struct target *target, struct error *error)
{
    struct stat status;
    return stat(path, &status) == 0 ? describe(&status, path, target, error)
                                    : error_errno(error, errno, "%s", path);
}

/* GEOM's list was searched by name, so the descriptor itself must confirm it. */
static bool confirm(int fd, const struct target *disk, struct error *error)
{
    off_t size = 0;
    u_int sector = 0;
    char serial[DISK_IDENT_SIZE + 1] = "";
    if (ioctl(fd, DIOCGMEDIASIZE, &size) != 0 || ioctl(fd, DIOCGSECTORSIZE, &sector) != 0 ||
        (disk->serial[0] != '\0' && ioctl(fd, DIOCGIDENT, serial) != 0)) {
        return error_errno(error, errno, "cannot identify %s", disk->path);
    }
    drive_keep_printable(serial);
    return ((uint64_t)size == disk->size_bytes && sector == disk->sector_bytes &&
            strncmp(serial, disk->serial, sizeof disk->serial - 1) == 0) ||
           error_set(error, "the open %s is not the disk that GEOM lists", disk->path);
}

bool os_describe_descriptor(int fd, const char *path, struct target *target, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0) {
        return error_errno(error, errno, "%s", path);
    }
    return describe(&status, path, target, error) &&
           (S_ISREG(status.st_mode) || target->kind != TARGET_DISK || confirm(fd, target, error));
}

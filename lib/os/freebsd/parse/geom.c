/*
 * A <class> holds <geom>s. Each offers <provider>s, which are the nodes in /dev, and is attached to
 * the providers below it by <consumer>s. Both carry counts of opens, such as r1w1e0.
 */
#include "lib/os/freebsd/parse/geom.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/os/common/drives.h"

const struct xml *geom_next_end(const struct xml *at, const char *kind)
{
    do {
        at = xml_following(at);
    } while (at != NULL && !(text_equal(at->name, kind) && text_equal(at->parent->name, "geom")));
    return at;
}

const char *geom_class_of(const struct xml *end)
{
    return xml_text(end->parent->parent, "name");
}

/* A name can come twice while a detached disk is still held open; that one is withering. */
const struct xml *geom_find_provider(const struct xml *mesh, const char *name, struct error *error)
{
    const struct xml *found = NULL;
    size_t matches = 0;
    for (const struct xml *at = mesh; (at = geom_next_end(at, "provider")) != NULL;) {
        if (text_equal(xml_text(at, "name"), name) && xml_child(at->parent, "wither") == NULL &&
            xml_child(at, "wither") == NULL) {
            found = at;
            matches++;
        }
    }
    if (matches != 1) {
        error_format(error, 0,
                     matches == 0 ? "/dev/%s is not a disk, an image file or a tape drive"
                                  : "GEOM shows /dev/%s more than once",
                     name);
    }
    return matches == 1 ? found : NULL;
}

static const char *name_below(const struct xml *mesh, const struct xml *provider)
{
    const char *id = xml_key(xml_child(provider->parent, "consumer"), "provider");
    for (const struct xml *at = mesh; (at = geom_next_end(at, "provider")) != NULL;) {
        if (text_equal(at->key, id)) {
            return xml_text(at, "name");
        }
    }
    return "?";
}

bool geom_is_view(const struct xml *end)
{
    return text_equal(geom_class_of(end), "PART") || text_equal(geom_class_of(end), "LABEL");
}

static bool is_driver(const char *name, const char *driver)
{
    return text_starts_with(name, driver) && isdigit((unsigned char)name[strlen(driver)]);
}

void geom_list_disks(const struct xml *mesh, struct name_list *names)
{
    for (const struct xml *at = mesh; (at = geom_next_end(at, "provider")) != NULL;) {
        const char *name = xml_text(at, "name");
        if (text_equal(geom_class_of(at), "DISK") && !is_driver(name, "cd") &&
            geom_find_provider(mesh, name, &(struct error){0}) == at) {
            name_list_add(names, name);
        }
    }
    drive_names_sort(names);
}

void geom_list_backing_files(const struct xml *mesh, struct name_list *names,
                             struct name_list *files)
{
    for (const struct xml *at = mesh; (at = geom_next_end(at, "provider")) != NULL;) {
        const struct xml *config = xml_child(at, "config");
        if (text_equal(geom_class_of(at), "MD") && text_equal(xml_text(config, "type"), "vnode")) {
            name_list_add(names, xml_text(at, "name"));
            name_list_add(files, xml_text(config, "file"));
        }
    }
}

static const char *transport_by_name(const char *name)
{
    static const char *const drivers[][2] = {
        {"ada", "ata"},     {"nda", "nvme"},  {"nvd", "nvme"},
        {"vtbd", "virtio"}, {"mmcsd", "mmc"}, {"sdda", "mmc"},
    };
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        if (is_driver(name, drivers[i][0])) {
            return drivers[i][1];
        }
    }
    return "scsi";
}

static void describe_real(const struct xml *config, const char *name, struct target *disk)
{
    const char *model = xml_text(config, "descr");
    TEXT_COPY(disk->model, model + (text_starts_with(model, "ATA ") ? strlen("ATA ") : 0));
    TEXT_COPY(disk->serial, xml_text(config, "ident"));
    wwn_normalise(xml_text(config, "lunid"), disk->wwn, sizeof disk->wwn);
    TEXT_COPY(disk->transport, transport_by_name(name));
    /* As on Linux, a SCSI or ATA disk spins unless it says otherwise. */
    int64_t rotation = xml_number(config, "rotationrate");
    disk->rotational =
        rotation > 0 || (rotation < 0 && (is_driver(name, "ada") || is_driver(name, "da")));
}

bool geom_describe(const struct xml *mesh, const char *name, struct target *disk,
                   struct error *error)
{
    const struct xml *provider = geom_find_provider(mesh, name, error);
    if (provider == NULL) {
        return false;
    }
    if (geom_is_view(provider)) {
        return error_set(error, "/dev/%s is a %s of /dev/%s; name a whole disk", name,
                         text_equal(geom_class_of(provider), "PART") ? "partition" : "label",
                         name_below(mesh, provider));
    }
    int64_t size = xml_number(provider, "mediasize");
    int64_t sector = xml_number(provider, "sectorsize");
    int64_t stripe = xml_number(provider, "stripesize");
    if (size < 0 || sector < 0 || (size > 0 && sector == 0)) {
        return error_set(error, "cannot read the size of /dev/%s", name);
    }
    *disk = (struct target){
        .kind = TARGET_DISK,
        .size_bytes = (uint64_t)size,
        .sector_bytes = sector > 0 ? (uint64_t)sector : 512,
    };
    /* Drivers give a physical sector as the stripe; a larger one is a RAID's or a preference. */
    disk->physical_sector_bytes = stripe == 4096 && sector < stripe ? 4096 : disk->sector_bytes;
    TEXT_FORMAT(disk->path, "/dev/%s", name);
    const struct xml *config = xml_child(provider, "config");
    if (text_equal(geom_class_of(provider), "DISK")) {
        describe_real(config, name, disk);
    } else {
        /* It has no serial. GEOM's id tells it from a later device of the same name. */
        TEXT_COPY(disk->transport, "virtual");
        TEXT_FORMAT(disk->model, "GEOM %s %s", geom_class_of(provider),
                    path_name(xml_text(config, "file")));
        TEXT_COPY(disk->address, provider->key);
    }
    if (size == 0) {
        TEXT_COPY(disk->unusable, "it reports no capacity");
    }
    drive_keep_printable(disk->serial);
    drive_keep_printable(disk->model);
    target_choose_id(disk);
    return true;
}

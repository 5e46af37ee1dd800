#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/os/freebsd/parse/geom.h"

/* More than any real disk has of partitions and labels; it ends a walk through a loop. */
#define MOST_PROVIDERS 4096U

struct opens {
    unsigned long read, write, exclusive;
};

static bool take_count(const char **cursor, char letter, unsigned long *count)
{
    if (**cursor != letter || !isdigit((unsigned char)(*cursor)[1])) {
        return false;
    }
    char *end = NULL;
    *count = strtoul(*cursor + 1, &end, 10);
    *cursor = end;
    return true;
}

static bool read_opens(const struct xml *end, struct opens *opens)
{
    const char *mode = xml_text(end, "mode");
    return take_count(&mode, 'r', &opens->read) && take_count(&mode, 'w', &opens->write) &&
           take_count(&mode, 'e', &opens->exclusive) && *mode == '\0';
}

struct walk {
    const struct xml *providers[MOST_PROVIDERS]; /* the disk, then its partitions and labels */
    size_t count;
    bool view_is_open;
    struct geom_use *use;
};

static void name_holder(struct geom_use *use, const char *name, const char *class)
{
    static const char *const wordings[][2] = {
        {"VFS", "is mounted"},
        {"SWAP", "is swap"},
        {"ZFS::VDEV", "is part of a ZFS pool"},
        {"DEV", "is open in another program"},
    };
    TEXT_FORMAT(use->holder, "%s is held by GEOM's %s class", name, class);
    for (size_t i = 0; i < COUNT_OF(wordings); i++) {
        if (text_equal(class, wordings[i][0])) {
            TEXT_FORMAT(use->holder, "%s %s", name, wordings[i][1]);
        }
    }
}

static bool take_consumer(struct walk *walk, const struct xml *provider, const struct xml *consumer,
                          struct opens opens)
{
    bool is_open = (opens.read | opens.write | opens.exclusive) != 0;
    if (geom_is_view(consumer)) {
        walk->view_is_open |= is_open;
        for (const struct xml *above = xml_child(consumer->parent, "provider"); above != NULL;
             above = xml_next(above)) {
            if (walk->count == MOST_PROVIDERS) {
                return false;
            }
            walk->providers[walk->count++] = above;
        }
    } else if (text_equal(geom_class_of(consumer), "DEV") && provider == walk->providers[0] &&
               opens.exclusive == 0) {
        walk->use->readers += (unsigned)opens.read;
        walk->use->writers += (unsigned)opens.write;
    } else if (is_open || !text_equal(geom_class_of(consumer), "DEV")) {
        /* An idle stripe or concatenation has not opened its members, but they are its own. */
        name_holder(walk->use, xml_text(provider, "name"), geom_class_of(consumer));
    }
    return true;
}

/* A provider's counts are the sums of its consumers'. If not, we do not see them all. */
static bool take_provider(struct walk *walk, const struct xml *mesh, const struct xml *provider)
{
    struct opens left;
    bool ok = read_opens(provider, &left) && provider->key[0] != '\0';
    for (const struct xml *at = mesh; ok && (at = geom_next_end(at, "consumer")) != NULL;) {
        struct opens opens = {0};
        if (text_equal(xml_key(at, "provider"), provider->key)) {
            ok = read_opens(at, &opens) && take_consumer(walk, provider, at, opens);
            left.read -= opens.read;
            left.write -= opens.write;
            left.exclusive -= opens.exclusive;
        }
    }
    return ok && (left.read | left.write | left.exclusive) == 0;
}

bool geom_find_use(const struct xml *mesh, const char *name, const char *dump_devices,
                   struct geom_use *use, struct error *error)
{
    *use = (struct geom_use){0};
    struct walk walk = {
        .providers = {geom_find_provider(mesh, name, error)}, .count = 1, .use = use};
    if (walk.providers[0] == NULL) {
        return false;
    }
    char *dumps = text_printf(",%s,", dump_devices);
    bool ok = true;
    for (size_t i = 0; ok && i < walk.count; i++) {
        const char *part = xml_text(walk.providers[i], "name");
        ok = take_provider(&walk, mesh, walk.providers[i]) ||
             error_set(error, "GEOM does not account for all who have %s open", part);
        /* The kernel keeps no dump device open, but writes to it in a panic. */
        char *entry = text_printf(",%s,", part);
        if (use->holder[0] == '\0' && strstr(dumps, entry) != NULL) {
            TEXT_FORMAT(use->holder, "%s takes the kernel's crash dumps", part);
        }
        free(entry);
    }
    free(dumps);
    if (use->holder[0] == '\0' && walk.view_is_open) {
        TEXT_FORMAT(use->holder, "the partition table or a label of %s is open", name);
    }
    return ok;
}

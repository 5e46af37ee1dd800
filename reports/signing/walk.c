#include "reports/signing/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reports/signing/minisign.h"

/* The last three guard against an entry that is swapped between the look and the opening. */
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

struct walk {
    enum walk_mode mode;
    struct member_list *found;
    unsigned depth;
};

/* Every function here that returns an int gives an errno value, or 0. */
static int sync_if_asked(const struct walk *walk, int fd)
{
    return walk->mode == WALK_READ || fsync(fd) == 0 || errno == EINVAL ? 0 : errno;
}

static int hash_file(int fd, struct member *member)
{
    bool keep = member_is_seal(member);
    crypto_hash_sha256_state hash;
    crypto_hash_sha256_init(&hash);
    uint8_t chunk[65536];
    for (ssize_t got = 0; (got = read(fd, chunk, sizeof chunk)) != 0;) {
        if (got < 0 && errno != EINTR) {
            return errno;
        }
        size_t size = got > 0 ? (size_t)got : 0;
        crypto_hash_sha256_update(&hash, chunk, size);
        if (keep) {
            buffer_add(&member->bytes, chunk, size);
        }
        if (member->bytes.length > SEAL_FILE_LIMIT) {
            return EFBIG;
        }
    }
    crypto_hash_sha256_final(&hash, member->digest);
    return 0;
}

static enum member_kind kind_of(const struct stat *status)
{
    return S_ISREG(status->st_mode)   ? MEMBER_FILE
           : S_ISDIR(status->st_mode) ? MEMBER_FOLDER
           : S_ISLNK(status->st_mode) ? MEMBER_LINK
                                      : MEMBER_SPECIAL;
}

static int read_file(const struct walk *walk, int parent, const char *name, struct member *member)
{
    int fd = openat(parent, name, OPEN_FLAGS);
    if (fd < 0) {
        return errno;
    }
    struct stat status;
    int failure = fstat(fd, &status) == 0 ? 0 : errno;
    if (failure == 0) {
        member->kind = kind_of(&status);
    }
    if (failure == 0 && member->kind == MEMBER_FILE) {
        failure = sync_if_asked(walk, fd);
        failure = failure != 0 ? failure : hash_file(fd, member);
    }
    close(fd);
    return failure;
}

static int read_folder(struct walk *walk, int fd, const char *prefix);

/* `member` is not valid afterwards, since the list may have grown. */
static int read_member(struct walk *walk, int parent, const char *name, struct member *member)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        return errno;
    }
    member->kind = kind_of(&status);
    if (member->kind != MEMBER_FOLDER) {
        return member->kind == MEMBER_FILE ? read_file(walk, parent, name, member) : 0;
    }
    if (walk->depth == WALK_DEPTH_LIMIT) {
        return ENAMETOOLONG;
    }
    char *prefix = text_printf("%s/", member->name);
    walk->depth++;
    int fd = openat(parent, name, OPEN_FLAGS | O_DIRECTORY);
    int failure = fd >= 0 ? read_folder(walk, fd, prefix) : errno;
    walk->depth--;
    free(prefix);
    return failure;
}

/* Closes `fd`. */
static int read_folder(struct walk *walk, int fd, const char *prefix)
{
    DIR *directory = fdopendir(fd);
    if (directory == NULL) {
        int failure = errno;
        close(fd);
        return failure;
    }
    const struct dirent *entry = NULL;
    while (errno = 0, walk->found->count <= MEMBER_LIMIT && (entry = readdir(directory)) != NULL) {
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")) {
            continue;
        }
        size_t index = walk->found->count;
        char *path = text_printf("%s%s", prefix, entry->d_name);
        int failure = read_member(walk, fd, entry->d_name, member_add(walk->found, path));
        walk->found->members[index].failure = failure;
        free(path);
    }
    int failure = errno != 0 ? errno : sync_if_asked(walk, fd);
    closedir(directory);
    return failure;
}

bool folder_walk(const char *folder, enum walk_mode mode, struct member_list *found,
                 struct error *error)
{
    *found = (struct member_list){0};
    if (!minisign_setup(error)) {
        return false;
    }
    struct walk walk = {.mode = mode, .found = found};
    int fd = open(folder, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    int failure = fd >= 0 ? read_folder(&walk, fd, "") : errno;
    bool ok = (failure == 0 || error_errno(error, failure, "cannot read the folder %s", folder)) &&
              (found->count <= MEMBER_LIMIT ||
               error_set(error, "%s holds more than the limit of %d files and folders", folder,
                         MEMBER_LIMIT));
    if (!ok) {
        members_free(found);
    }
    members_sort(found);
    return ok;
}

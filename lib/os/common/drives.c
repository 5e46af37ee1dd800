#include "lib/os/common/drives.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define IMAGE_SECTOR_BYTES 512U

void drive_keep_printable(char *text)
{
    for (char *at = text_trim(text); *at != '\0'; at++) {
        if (*at < ' ' || *at > '~') {
            *at = '?';
        }
    }
}

void drive_copy_padded(char *text, size_t size, const char *bytes, size_t length, bool swapped)
{
    length = MIN_OF(length, size - 1);
    for (size_t i = 0; i < length; i++) {
        text[i] = bytes[swapped ? i ^ 1 : i];
        if (text[i] == '\0') {
            text[i] = ' ';
        }
    }
    text[length] = '\0';
    text_trim(text);
}

static int in_kernel_order(const void *a, const void *b)
{
    const char *first = *(char *const *)a;
    const char *second = *(char *const *)b;
    int longer = (int)strlen(first) - (int)strlen(second);
    return longer != 0 ? longer : strcmp(first, second);
}

void drive_names_sort(struct name_list *names)
{
    if (names->count > 1) {
        qsort(names->names, names->count, sizeof *names->names, in_kernel_order);
    }
}

bool drive_describe_image(const struct stat *status, const char *path, struct target *image,
                          struct error *error)
{
    *image = (struct target){.kind = TARGET_DISK, .transport = "file", .model = "image file"};
    char real[PATH_MAX];
    if (realpath(path, real) == NULL) {
        return error_errno(error, errno, "cannot resolve %s", path);
    }
    image->size_bytes = (uint64_t)status->st_size;
    image->sector_bytes = image->physical_sector_bytes = IMAGE_SECTOR_BYTES;
    TEXT_FORMAT(image->address, "inode %ju", (uintmax_t)status->st_ino);
    bool ok = TEXT_COPY(image->path, real) || error_set(error, "the path %s is too long", path);
    target_choose_id(image);
    return ok;
}

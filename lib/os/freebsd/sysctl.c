#include "lib/os/freebsd/sysctl.h"

#include <sys/types.h>

#include <ctype.h>
#include <errno.h>
#include <kenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysctl.h>

bool sysctl_bytes(const char *name, struct buffer *value, struct error *error)
{
    size_t room = 0;
    int code = sysctlbyname(name, NULL, &room, NULL, 0) == 0 ? ENOMEM : errno;
    /* It can grow between the question for its size and the answer. */
    for (int tries = 0; code == ENOMEM && tries < 6; tries++) {
        room = 2 * room + 256;
        size_t size = room;
        char *bytes = must_alloc(room, 1);
        code = sysctlbyname(name, bytes, &size, NULL, 0) == 0 ? 0 : errno;
        buffer_add(value, bytes, code == 0 ? size : 0);
        free(bytes);
    }
    return code == 0 || error_errno(error, code, "cannot read the sysctl %s", name);
}

struct phrase sysctl_text(const char *format, ...)
{
    struct buffer name = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&name, format, arguments);
    va_end(arguments);
    struct buffer value = {0};
    (void)sysctl_bytes(buffer_text(&name), &value, &(struct error){0});
    struct phrase text = phrase_printf("%s", buffer_text(&value));
    buffer_free(&name);
    buffer_free(&value);
    text_trim(text.text);
    return text;
}

int64_t sysctl_number(const char *name, int64_t unknown)
{
    union {
        int32_t narrow;
        int64_t wide;
    } value = {0};
    size_t size = sizeof value;
    if (sysctlbyname(name, &value, &size, NULL, 0) != 0) {
        return unknown;
    }
    return size == sizeof value.wide     ? value.wide
           : size == sizeof value.narrow ? value.narrow
           : size == 1                   ? value.narrow & 0xff
                                         : unknown;
}

struct xml *sysctl_xml(const char *name, const char *root, struct error *error)
{
    struct buffer text = {0};
    struct xml *tree =
        sysctl_bytes(name, &text, error) ? xml_parse(buffer_text(&text), root, error) : NULL;
    buffer_free(&text);
    return tree;
}

struct phrase sysctl_device_text(const char *device, const char *leaf)
{
    size_t length = strlen(device);
    while (length > 0 && isdigit((unsigned char)device[length - 1])) {
        length--;
    }
    return sysctl_text("dev.%.*s.%s.%s", (int)length, device, device + length, leaf);
}

void loader_text(const char *name, char *text, size_t size)
{
    char value[KENV_MVALLEN + 1] = "";
    bool found = kenv(KENV_GET, name, value, KENV_MVALLEN) > 0;
    text_format(text, size, "%s", found ? value : "");
}

#include "reports/signing/sums.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEX_LENGTH = 2 * crypto_hash_sha256_BYTES
};

/* In a line that starts with a backslash, each of these is a backslash and its letter. */
static const char escaped[] = "\\\n\r";
static const char letters[] = "\\nr";

static void add_line(struct buffer *text, const struct member *file)
{
    char hex[HEX_LENGTH + 1];
    sodium_bin2hex(hex, sizeof hex, file->digest, sizeof file->digest);
    /* To sha256sum, a bare "-" is standard input. */
    const char *name = text_equal(file->name, "-") ? "./-" : file->name;
    buffer_printf(text, "%s%s  ", strpbrk(name, escaped) != NULL ? "\\" : "", hex);
    for (; *name != '\0'; name++) {
        const char *special = strchr(escaped, *name);
        if (special != NULL) {
            buffer_printf(text, "\\%c", letters[special - escaped]);
        } else {
            buffer_add(text, name, 1);
        }
    }
    buffer_add(text, "\n", 1);
}

void sums_format(const struct member_list *files, struct buffer *text)
{
    for (size_t i = 0; i < files->count; i++) {
        if (files->members[i].kind == MEMBER_FILE && !member_is_seal(&files->members[i])) {
            add_line(text, &files->members[i]);
        }
    }
}

static bool unescape(char *name)
{
    char *out = name;
    for (; *name != '\0'; name++) {
        if (*name != '\\') {
            *out++ = *name;
            continue;
        }
        const char *letter = *++name != '\0' ? strchr(letters, *name) : NULL;
        if (letter == NULL) {
            return false;
        }
        *out++ = escaped[letter - letters];
    }
    *out = '\0';
    return true;
}

static bool parse_line(char *line, struct member_list *listed)
{
    if (text_ends_with(line, "\r")) {
        line[strlen(line) - 1] = '\0';
    }
    bool has_escapes = line[0] == '\\';
    line += has_escapes;
    uint8_t digest[crypto_hash_sha256_BYTES];
    if (strlen(line) <= HEX_LENGTH + 2 ||
        sodium_hex2bin(digest, sizeof digest, line, HEX_LENGTH, NULL, NULL, NULL) != 0 ||
        !(text_starts_with(line + HEX_LENGTH, "  ") || text_starts_with(line + HEX_LENGTH, " *"))) {
        return false;
    }
    char *name = line + HEX_LENGTH + 2;
    if (has_escapes && !unescape(name)) {
        return false;
    }
    name += text_starts_with(name, "./") ? 2 : 0;
    memcpy(member_add(listed, name)->digest, digest, sizeof digest);
    return true;
}

bool sums_parse(const struct buffer *text, struct member_list *listed, struct error *error)
{
    bool ok = text->length > 0 || error_set(error, "it is empty");
    struct buffer line = {0};
    for (size_t at = 0, number = 1; at < text->length; number++) {
        const char *start = text->data + at;
        const char *end = memchr(start, '\n', text->length - at);
        size_t length = end != NULL ? (size_t)(end - start) : text->length - at;
        line.length = 0;
        buffer_add(&line, start, length);
        if ((strlen(line.data) != length || !parse_line(line.data, listed)) && ok) {
            ok = error_set(error, "line %zu is not a SHA-256 sum and a file name", number);
        }
        at += length + 1;
    }
    buffer_free(&line);
    members_sort(listed);
    return ok;
}

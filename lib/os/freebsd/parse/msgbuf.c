#include "lib/os/freebsd/parse/msgbuf.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define FACILITY_SHIFT 3

/* "<118>[42] text": the priority, and the time if kern.msgbuf_show_timestamp is set. */
static struct kernel_record parse_line(const char *line, double now)
{
    struct kernel_record record = {.seconds = now, .from_kernel = true, .text = line};
    char *end = NULL;
    if (line[0] == '<' && isdigit((unsigned char)line[1])) {
        unsigned long priority = strtoul(line + 1, &end, 10);
        if (*end == '>') {
            record.from_kernel = priority >> FACILITY_SHIFT == 0;
            record.text = end + 1;
        }
    }
    if (record.text[0] == '[' && isdigit((unsigned char)record.text[1])) {
        double seconds = strtod(record.text + 1, &end);
        if (text_starts_with(end, "] ")) {
            record.seconds = seconds;
            record.text = end + 2;
        }
    }
    return record;
}

static size_t line_length(const char *line)
{
    return strcspn(line, "\n") + 1;
}

/* What dmesg prints on the console comes back into the ring, the tag included. */
static bool is_echo(const char *line, const char *tag_in_line)
{
    struct kernel_record record = parse_line(line, 0);
    return !record.from_kernel && record.text == tag_in_line;
}

/* The ring outlasts a warm boot. True if this boot's start is still in it. */
static bool cut_to_this_boot(const char *copy, size_t size, const char *tag, struct buffer *lines)
{
    while (size > 0 && copy[size - 1] != '\n') {
        size--;
    }
    for (size_t at = 0; at < size; at += strnlen(copy + at, size - at) + 1) {
        buffer_add(lines, copy + at, strnlen(copy + at, size - at));
    }
    const char *text = buffer_text(lines);
    /* Without the tag, the first line may have lost its start. */
    size_t start = MIN_OF(line_length(text), lines->length);
    bool tagged = false;
    for (size_t at = 0; tag[0] != '\0' && at < lines->length; at += line_length(text + at)) {
        /* A kernel that died in mid-line leaves the next one's tag at that line's end. */
        size_t length = line_length(text + at) - 1;
        if (length >= strlen(tag) &&
            memcmp(text + at + length - strlen(tag), tag, strlen(tag)) == 0 &&
            !is_echo(text + at, text + at + length - strlen(tag))) {
            start = at + length - strlen(tag);
            tagged = true;
        }
    }
    if (start > 0) {
        buffer_consume(lines, start);
    }
    return tagged;
}

/* The bytes of `old` before the part with which `fresh` begins; all of them if there is none. */
static size_t find_overlap(const struct buffer *old, const struct buffer *fresh,
                           uint64_t *gone_lines)
{
    size_t gone_bytes = 0;
    for (*gone_lines = 0; gone_bytes < old->length; ++*gone_lines) {
        size_t rest = old->length - gone_bytes;
        if (rest <= fresh->length && memcmp(old->data + gone_bytes, fresh->data, rest) == 0) {
            break;
        }
        gone_bytes += line_length(old->data + gone_bytes);
    }
    return gone_bytes;
}

bool msgbuf_continues(const struct msgbuf_reader *reader, const char *copy, size_t size,
                      const char *boot_tag)
{
    struct buffer fresh = {0};
    uint64_t gone_lines = 0;
    cut_to_this_boot(copy, size, boot_tag, &fresh);
    bool continues = reader->lines.length == 0 ||
                     find_overlap(&reader->lines, &fresh, &gone_lines) < reader->lines.length;
    buffer_free(&fresh);
    return continues;
}

void msgbuf_update(struct msgbuf_reader *reader, const char *copy, size_t size,
                   const char *boot_tag, uint64_t after_a_gap)
{
    struct buffer fresh = {0};
    bool tagged = cut_to_this_boot(copy, size, boot_tag, &fresh);
    if (fresh.length == 0) {
        buffer_free(&fresh);
        return;
    }
    uint64_t gone_lines = 0;
    size_t gone_bytes = find_overlap(&reader->lines, &fresh, &gone_lines);
    reader->first += gone_lines;
    if (gone_bytes >= reader->lines.length && !(tagged && reader->lines.length == 0)) {
        reader->first = MAX_OF(reader->first + 1, after_a_gap);
    }
    reader->taken_bytes -= MIN_OF(reader->taken_bytes, gone_bytes);
    reader->taken_lines -= MIN_OF(reader->taken_lines, gone_lines);
    reader->count = 0;
    for (size_t at = 0; at < fresh.length; at += line_length(fresh.data + at)) {
        reader->count++;
    }
    buffer_free(&reader->lines);
    reader->lines = fresh;
}

bool msgbuf_next(struct msgbuf_reader *reader, double now, struct kernel_record *record)
{
    if (reader->taken_bytes >= reader->lines.length) {
        return false;
    }
    const char *line = reader->lines.data + reader->taken_bytes;
    buffer_free(&reader->line);
    buffer_add(&reader->line, line, line_length(line) - 1);
    reader->taken_bytes += line_length(line);
    *record = parse_line(buffer_text(&reader->line), now);
    record->sequence = reader->first + reader->taken_lines++;
    return true;
}

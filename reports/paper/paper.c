#include "reports/paper/paper.h"

#include <stdlib.h>

#include "reports/wording.h"

static json_t *add_block(json_t *paper, enum paper_block kind)
{
    json_t *block = append(paper, json_object());
    put_count(block, "kind", kind);
    return block;
}

void paper_add(json_t *paper, enum paper_block kind, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    put_text(add_block(paper, kind), "text", buffer_text(&text));
    buffer_free(&text);
}

json_t *paper_add_rows(json_t *paper, enum paper_block kind)
{
    json_t *rows = json_array();
    put(add_block(paper, kind), "rows", rows);
    return rows;
}

void paper_field(json_t *rows, const char *name, const char *value)
{
    if (value[0] != '\0') {
        LAYOUT_ROW(rows, name, value);
    }
}

void paper_cell(json_t *row, const char *name, const json_t *value)
{
    char *text = word_value(name, value);
    append(row, json_text(value != NULL ? text : "-"));
    free(text);
}

bool paper_block_is_empty(const json_t *block)
{
    const json_t *rows = json_object_get(block, "rows");
    return rows != NULL ? json_array_size(rows) <= (get_count(block, "kind") == PAPER_TABLE)
                        : get_text(block, "text")[0] == '\0';
}

static void add_block_text(const json_t *block, struct buffer *text)
{
    const char *words = get_text(block, "text");
    switch (get_count(block, "kind")) {
    case PAPER_HEADING:
        layout_line(text, "%s", words);
        break;
    case PAPER_PARAGRAPH:
        layout_wrap(text, 2, 2, "%s", words);
        break;
    case PAPER_ITEM:
        layout_wrap(text, 2, 4, "- %s", words);
        break;
    case PAPER_CODE:
        layout_line(text, "      %s", words);
        break;
    default:
        layout_table(text, 2, json_incref(json_object_get(block, "rows")));
    }
}

void paper_render_text(struct paper_top top, const json_t *paper, struct buffer *text)
{
    layout_line(text, "%s%s", top.title, top.simulated ? PAPER_SIMULATED : "");
    layout_wrap(text, 0, 0, "%s", top.headline);
    uint64_t last = PAPER_PARAGRAPH;
    for (size_t i = 0; i < json_array_size(paper); i++) {
        const json_t *block = json_array_get(paper, i);
        if (paper_block_is_empty(block)) {
            continue;
        }
        uint64_t kind = get_count(block, "kind");
        bool continues = kind == last && (kind == PAPER_ITEM || kind == PAPER_CODE);
        if (last != PAPER_HEADING && !continues) {
            buffer_printf(text, "\n");
        }
        add_block_text(block, text);
        last = kind;
    }
}

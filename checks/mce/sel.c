#include "checks/mce/sel.h"

#include <stdlib.h>
#include <string.h>

#include "checks/mce/pattern.h"
#include "lib/ipmi.h"

#define LONGEST_ROW 512

enum cell {
    CELL_ID,
    CELL_DATE,
    CELL_TIME,
    CELL_SENSOR,
    CELL_EVENT,
    CELL_COUNT = 8,
};

/* Matched in any letter case against a row from its sensor on. The first that matches applies. */
static const struct {
    const char *pattern;
    enum event_class class;
    bool mild;
} rules[] = {
    {"^(Memory|Event Logging).*(Uncorrectable|\\| Parity|Scrub Failed)", EVENT_ECC_UNCORRECTED,
     false},
    {"^(Memory|Event Logging).*Correctable (ECC|memory)", EVENT_ECC_CORRECTED, false},
    {"^Memory.*ECC Warning.*Transition to (Non-)?critical", EVENT_ECC_CORRECTED, false},
    {"^Memory.*Memory Device Disabled", EVENT_PLATFORM, false},
    {"^Processor.*(IERR|Uncorrectable|\\| Machine Check|Chk \\| Transition to Non-rec|"
     "(CATERR|MCERR).*State Asserted)",
     EVENT_MCE_UNCORRECTED, false},
    {"^Processor.*Correctable machine check", EVENT_MCE_CORRECTED, false},
    {"^Critical Interrupt.*(PCI [PS]ERR|Bus (Uncorrectable|Fatal))", EVENT_PCIE_UNCORRECTED, false},
    {"^Critical Interrupt.*Bus Correctable", EVENT_PCIE_CORRECTED, false},
    {"Thermal Trip|Critical Overtemperature|Fatal NMI", EVENT_PLATFORM, false},
    /* Pulling one of two power cords logs these too, and the `sensors` check judges readings. */
    {"(Upper|Lower) (Critical|Non-recoverable) going|Failure detected|Predictive failure|AC lost|"
     "Redundancy Lost|Drive Fault|^Processor.*Throttled|^Watchdog.*(reset|Power (down|cycle))|"
     "^OS (Critical )?Stop.*(critical stop|Error during)",
     EVENT_PLATFORM, true},
};

struct row {
    char whole[LONGEST_ROW];
    char pieces[LONGEST_ROW];
    char *cells[CELL_COUNT];
    size_t count; /* 0 for a line that is no record */
};

/* Gives the start of the next line. */
static const char *read_row(const char *line, struct row *row)
{
    size_t length = strcspn(line, "\n");
    TEXT_FORMAT(row->whole, "%.*s", (int)MIN_OF(length, LONGEST_ROW), line);
    TEXT_COPY(row->pieces, text_trim(row->whole));
    row->count = ipmi_split_row(row->pieces, row->cells, CELL_COUNT);
    const char *id = row->cells[CELL_ID];
    if (row->count <= CELL_TIME || id[0] == '\0' || id[strspn(id, "0123456789abcdef")] != '\0') {
        row->count = 0;
    }
    return line + length + (line[length] == '\n');
}

/* Ids start again after a clearing. Time zones differ by whole quarters of an hour. */
static struct phrase mark_of(const struct row *row)
{
    const char *time = row->cells[CELL_TIME];
    const char *colon = strchr(time, ':');
    if (colon == NULL) {
        return phrase_printf("%s %s", row->cells[CELL_ID], time);
    }
    char *end = NULL;
    unsigned long minutes = strtoul(colon + 1, &end, 10);
    return phrase_printf("%s %lu%.3s", row->cells[CELL_ID], minutes % 15, end);
}

struct phrase sel_mark(const char *listing)
{
    struct phrase mark = {SEL_START};
    while (*listing != '\0') {
        struct row row;
        listing = read_row(listing, &row);
        mark = row.count > 0 ? mark_of(&row) : mark;
    }
    return mark;
}

const char *sel_after(const char *listing, const char *mark)
{
    for (const char *line = listing; *line != '\0';) {
        struct row row;
        line = read_row(line, &row);
        if (row.count > 0 && text_equal(mark_of(&row).text, mark)) {
            return line;
        }
    }
    return listing;
}

/* "(@DIMMD3(CPU1))", "(DIMM_A1)", or a sensor that is named after its slot. Else "". */
static struct phrase find_dimm(const struct row *row)
{
    for (size_t i = row->count - 1; i >= CELL_SENSOR; i--) {
        const char *cell = row->cells[i];
        const char *word = strstr(cell, "DIMM");
        const char *open = strchr(cell, '(');
        const char *close = strrchr(cell, ')');
        if (word == NULL || strpbrk(word, "0123456789") == NULL || strchr(cell, '#') != NULL) {
            continue;
        }
        if (open != NULL && open < word && close != NULL && close > word) {
            open += strspn(open, "(@ ");
            struct phrase label = phrase_printf("%.*s", (int)(close - open), open);
            text_trim(label.text);
            return label;
        }
        if (i != CELL_EVENT) {
            return phrase_printf("%s", cell + (text_starts_with(cell, "Memory ") ? 7 : 0));
        }
    }
    return (struct phrase){""};
}

static void pass_on(const struct row *row, size_t rule, struct event_sink sink)
{
    struct event event = {
        .class = rules[rule].class,
        .layer = LAYER_BMC,
        .untimed = true,
        .mild = rules[rule].mild,
        .count = 1,
        .what = phrase_printf("the BMC logged: %s", row->cells[CELL_EVENT]),
        .lines = json_array(),
    };
    if (event_is_ecc(&event)) {
        event.module = find_dimm(row);
    } else if (event_is_about_a_device(&event)) {
        event.module = phrase_printf("%s", row->cells[CELL_SENSOR]);
    }
    append(event.lines, json_text(row->whole));
    sink.take(sink.context, &event);
    json_decref(event.lines);
}

void sel_decode(const char *from, const char *end, struct event_sink sink)
{
    struct pattern patterns[COUNT_OF(rules)];
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        pattern_create(&patterns[i], rules[i].pattern, REG_ICASE | REG_NOSUB);
    }
    while (*from != '\0' && from != end) {
        struct row row;
        from = read_row(from, &row);
        if (row.count <= CELL_EVENT || strstr(row.whole, "| Deasserted") != NULL) {
            continue;
        }
        char text[LONGEST_ROW];
        TEXT_FORMAT(text, "%s | %s", row.cells[CELL_SENSOR], row.cells[CELL_EVENT]);
        size_t rule = 0;
        while (rule < COUNT_OF(rules) && !pattern_matches(&patterns[rule], text, NULL)) {
            rule++;
        }
        if (rule < COUNT_OF(rules)) {
            pass_on(&row, rule, sink);
        }
    }
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        pattern_free(&patterns[i]);
    }
}

bool sel_is_full(const char *info)
{
    struct pattern full;
    pattern_create(&full, "^(Overflow *: true|Free Space *: 0 bytes)", REG_NEWLINE | REG_NOSUB);
    bool is_full = pattern_matches(&full, info, NULL);
    pattern_free(&full);
    return is_full;
}

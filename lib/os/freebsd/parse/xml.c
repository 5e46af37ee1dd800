#include "lib/os/freebsd/parse/xml.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* FreeBSD has expat in its base system, under another name. */
#if __has_include(<bsdxml.h>)
#include <bsdxml.h>
#else
#include <expat.h>
#endif

struct builder {
    struct xml *root, *open;
};

static void on_start(void *context, const char *name, const char **attributes)
{
    struct builder *builder = context;
    const char *key = "";
    for (; attributes[0] != NULL; attributes += 2) {
        if (text_equal(attributes[0], "id") || text_equal(attributes[0], "ref") ||
            text_equal(attributes[0], "name")) {
            key = attributes[1];
        }
    }
    struct xml *parent = builder->open;
    struct xml *element = must_alloc(1, sizeof *element);
    *element = (struct xml){.name = must_copy(name), .key = must_copy(key), .parent = parent};
    if (parent == NULL) {
        builder->root = element;
    } else {
        *(parent->last_child != NULL ? &parent->last_child->next : &parent->first_child) = element;
        parent->last_child = element;
    }
    builder->open = element;
}

static void on_end(void *context, const char *name)
{
    (void)name;
    struct builder *builder = context;
    builder->open = builder->open->parent;
}

/* The kernel escapes bytes, not characters. Expat makes UTF-8 of each, which is undone here. */
static void on_text(void *context, const char *text, int length)
{
    const struct builder *builder = context;
    for (int i = 0; i < length; i++) {
        uint8_t byte = (uint8_t)text[i];
        if ((byte == 0xc2 || byte == 0xc3) && i + 1 < length) {
            byte = (uint8_t)(byte << 6 | ((uint8_t)text[++i] & 0x3f));
        }
        buffer_add(&builder->open->text, &byte, 1);
    }
}

struct xml *xml_parse(const char *text, const char *root, struct error *error)
{
    /* Some of the kernel's texts come from devices unescaped, and any byte is valid in Latin-1. */
    XML_Parser parser = XML_ParserCreate("ISO-8859-1");
    if (parser == NULL) {
        out_of_memory();
    }
    struct builder builder = {0};
    XML_SetUserData(parser, &builder);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    bool ok = XML_Parse(parser, text, (int)MIN_OF(strlen(text), INT_MAX), 1) == XML_STATUS_OK ||
              error_set(error, "the kernel's XML is damaged at line %lu: %s",
                        (unsigned long)XML_GetCurrentLineNumber(parser),
                        XML_ErrorString(XML_GetErrorCode(parser)));
    XML_ParserFree(parser);
    if (ok && (builder.root == NULL || !text_equal(builder.root->name, root))) {
        ok = error_set(error, "the kernel's XML is no <%s>", root);
    }
    if (!ok) {
        xml_free(builder.root);
    }
    return ok ? builder.root : NULL;
}

void xml_free(struct xml *root)
{
    for (struct xml *element = root; element != NULL;) {
        struct xml *child = element->first_child;
        if (child != NULL) {
            element->first_child = child->next;
            element = child;
            continue;
        }
        struct xml *parent = element->parent;
        free(element->name);
        free(element->key);
        buffer_free(&element->text);
        free(element);
        element = parent;
    }
}

static const struct xml *first_named(const struct xml *element, const char *name)
{
    while (element != NULL && !text_equal(element->name, name)) {
        element = element->next;
    }
    return element;
}

const struct xml *xml_child(const struct xml *parent, const char *name)
{
    return parent != NULL ? first_named(parent->first_child, name) : NULL;
}

const struct xml *xml_next(const struct xml *element)
{
    return element != NULL ? first_named(element->next, element->name) : NULL;
}

const struct xml *xml_following(const struct xml *element)
{
    if (element != NULL && element->first_child != NULL) {
        return element->first_child;
    }
    while (element != NULL && element->next == NULL) {
        element = element->parent;
    }
    return element != NULL ? element->next : NULL;
}

const char *xml_text(const struct xml *parent, const char *name)
{
    const struct xml *child = xml_child(parent, name);
    return child != NULL ? buffer_text(&child->text) : "";
}

const char *xml_key(const struct xml *parent, const char *name)
{
    const struct xml *child = xml_child(parent, name);
    return child != NULL ? child->key : "";
}

int64_t xml_number(const struct xml *parent, const char *name)
{
    const char *text = xml_text(parent, name);
    char *end = NULL;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    return isdigit((unsigned char)text[0]) && *end == '\0' && errno == 0 ? number : -1;
}

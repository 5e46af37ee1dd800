#include "tests/unit/support/unit.h"

void assert_text_holds(const char *text, const char *piece, const char *file, int line)
{
    if (strstr(text, piece) == NULL) {
        print_error("\"%s\" does not contain \"%s\"\n", text, piece);
        _fail(file, line);
    }
}

struct test_step test_step_open(const struct check *check, const char *options,
                                struct step_setup setup)
{
    json_t *given = json_loads(options != NULL ? options : "{}", 0, NULL);
    assert_non_null(given);
    struct node *map = node_from_json(given, (struct place){.source = "test"});
    struct error error = {0};
    struct test_step test = {
        .events = json_array(),
        .check = check,
        .config = options_parse(&check->options, map, check->name, &error),
    };
    node_free(map);
    json_decref(given);
    if (test.config == NULL) {
        fail_msg("%s", error.message);
    }
    setup.config = test.config;
    setup.emit = step_collect;
    setup.context = test.events;
    test.step = step_create(&setup);
    return test;
}

void test_step_close(struct test_step *test)
{
    step_destroy(test->step);
    options_free(&test->check->options, test->config);
    json_decref(test->events);
}

json_t *test_event(const struct test_step *test, const char *type, const char *key,
                   const char *text)
{
    size_t index = 0;
    json_t *event = NULL;
    json_array_foreach (test->events, index, event) {
        if (text_equal(get_text(event, "type"), type) &&
            (key == NULL || strstr(get_text(event, key), text) != NULL)) {
            return event;
        }
    }
    return NULL;
}

json_t *test_finding(const struct test_step *test, const char *code)
{
    size_t index = 0;
    json_t *event = NULL;
    json_array_foreach (test->events, index, event) {
        if (text_equal(get_text(event, "type"), "finding") &&
            text_equal(get_text(event, "code"), code)) {
            return event;
        }
    }
    return NULL;
}

size_t test_count_findings(const struct test_step *test, enum severity severity)
{
    size_t count = 0;
    size_t index = 0;
    json_t *event = NULL;
    json_array_foreach (test->events, index, event) {
        count += text_equal(get_text(event, "type"), "finding") &&
                 text_equal(get_text(event, "severity"), severity_name(severity));
    }
    return count;
}

json_t *test_measurement(const struct test_step *test, const char *name)
{
    step_flush(test->step);
    json_t *value = NULL;
    size_t index = 0;
    json_t *event = NULL;
    json_array_foreach (test->events, index, event) {
        if (text_equal(get_text(event, "type"), "measurements")) {
            value = json_object_get(json_object_get(event, "values"), name);
        }
    }
    return value;
}

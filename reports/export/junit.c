/* JUnit XML. FAIL is a failure and INCOMPLETE an error, so that neither shows green. */
#include <stdlib.h>

#include "reports/groups.h"
#include "reports/markup.h"
#include "reports/render.h"
#include "reports/report.h"
#include "reports/wording.h"

struct suite {
    struct buffer cases;
    size_t counts[VERDICT_FAIL + 1];
};

struct test_case {
    const char *group, *name;
    enum verdict verdict;
    const char *reason;
    double seconds;
    const json_t *findings; /* the worst first */
    json_t *measurements;
};

static void add_findings(struct buffer *xml, const json_t *findings, bool failing)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (text_equal(get_text(finding, "severity"), "fail") == failing) {
            char *line = word_finding(finding, NULL);
            markup(xml, "%s\n", line);
            free(line);
        }
    }
}

static void add_output(struct buffer *xml, const struct test_case *test)
{
    struct buffer lines = {0};
    add_findings(&lines, test->findings, false);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (test->measurements, name, value) {
        char *shown = word_value(name, value);
        markup(&lines, "%s: %s\n", word_name(name).text, shown);
        free(shown);
    }
    if (lines.length > 0) {
        buffer_printf(xml, "<system-out>%s</system-out>", lines.data);
    }
    buffer_free(&lines);
}

static void add_case(struct suite *suite, struct test_case test)
{
    struct buffer *xml = &suite->cases;
    const json_t *worst = json_array_get(test.findings, 0);
    suite->counts[test.verdict]++;
    markup(xml, "<testcase classname=\"%s\" name=\"%s\" time=\"%s\">", test.group, test.name,
           phrase_printf("%.3f", test.seconds).text);
    if (test.verdict == VERDICT_FAIL) {
        bool has_own = text_equal(get_text(worst, "severity"), "fail");
        markup(xml, "<failure type=\"%s\" message=\"%s\">",
               has_own ? get_text(worst, "code") : "fail",
               has_own ? get_text(worst, "message") : test.reason);
        add_findings(xml, test.findings, true);
        markup(xml, "%s</failure>", has_own ? get_text(worst, "advice") : "");
    } else if (test.verdict == VERDICT_INCOMPLETE) {
        markup(xml, "<error type=\"incomplete\" message=\"%s\"/>", test.reason);
    } else if (test.verdict == VERDICT_SKIPPED) {
        markup(xml, "<skipped message=\"%s\"/>", test.reason);
    }
    add_output(xml, &test);
    markup(xml, "</testcase>\n");
}

static void add_cases(struct suite *suite, json_t *report)
{
    json_t *findings = findings_worst_first(report);
    json_t *by_job = group_by(findings, "job");
    enum verdict verdict = report_verdict(report);
    /* A reboot or a damaged journal belongs to no step. */
    add_case(suite, (struct test_case){"run", "verdict", verdict,
                                       verdict == VERDICT_FAIL ? "a step found a failure"
                                                               : "not all required tests were done",
                                       .findings = json_object_get(by_job, "")});
    const json_t *steps = json_object_get(report, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        json_t *values = json_object_get(step, "measurements");
        char *group = text_printf("%s.%s", get_text(step, "stage"), get_text(step, "check"));
        /* Tools follow a case from run to run by its name, and a stage may repeat a check. */
        char *name =
            text_printf("%s (step %zu)", get_text(step, "target"), (size_t)get_count(step, "step"));
        add_case(suite,
                 (struct test_case){group, name, verdict_from_name(get_text(step, "verdict")),
                                    get_text(step, "reason"), get_real(values, "seconds"),
                                    findings_of_step(by_job, step),
                                    get_count(step, "attempts") > 0 ? values : NULL});
        free(name);
        free(group);
    }
    const json_t *gaps = json_object_get(report, "not_tested");
    for (size_t i = 0; i < json_array_size(gaps); i++) {
        const json_t *gap = json_array_get(gaps, i);
        char *reason = word_gap(gap);
        add_case(suite, (struct test_case){"not tested", get_text(gap, "what"), VERDICT_SKIPPED,
                                           .reason = reason});
        free(reason);
    }
    json_decref(by_job);
    json_decref(findings);
}

static void add_properties(struct buffer *xml, const char *prefix, json_t *texts)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (texts, name, value) {
        markup(xml, "<property name=\"%s%s\" value=\"%s\"/>\n", prefix, name, text_of(value));
    }
}

static void add_totals(struct buffer *xml, const struct suite *suite, const json_t *report)
{
    const size_t *counts = suite->counts;
    buffer_printf(xml, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.3f\"",
                  counts[VERDICT_SKIPPED] + counts[VERDICT_PASS] + counts[VERDICT_INCOMPLETE] +
                      counts[VERDICT_FAIL],
                  counts[VERDICT_FAIL], counts[VERDICT_INCOMPLETE], get_real(report, "seconds"));
}

void render_junit(json_t *report, struct buffer *xml)
{
    struct suite suite = {0};
    add_cases(&suite, report);
    char *subject = word_run(report);
    markup(xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>");
    markup(xml, get_bool(report, "simulated") ? "<!-- simulated -->\n" : "\n");
    markup(xml, "<testsuites name=\"qualify\"");
    add_totals(xml, &suite, report);
    markup(xml, ">\n<testsuite name=\"%s\" hostname=\"%s\" timestamp=\"%s\" skipped=\"%zu\"",
           subject, get_text(report, "host"),
           phrase_printf("%.19s", get_text(report, "started")).text, suite.counts[VERDICT_SKIPPED]);
    add_totals(xml, &suite, report);
    markup(xml, ">\n<properties>\n");
    json_t *facts = word_run_facts(report);
    add_properties(xml, "", facts);
    add_properties(xml, "note.", json_object_get(report, "notes"));
    buffer_printf(xml, "</properties>\n%s</testsuite>\n</testsuites>\n", buffer_text(&suite.cases));
    json_decref(facts);
    free(subject);
    buffer_free(&suite.cases);
}

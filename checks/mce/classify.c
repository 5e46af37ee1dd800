#include "checks/mce/classify.h"

#include <regex.h>
#include <stdlib.h>

#include "checks/mce/rules.h"

struct classifier {
    struct reading reading;
    regex_t *patterns;
};

struct classifier *classifier_create(struct event_sink sink)
{
    struct classifier *classifier = must_alloc(1, sizeof *classifier);
    classifier->reading.sink = sink;
    classifier->patterns = must_alloc(log_rule_count, sizeof *classifier->patterns);
    for (size_t i = 0; i < log_rule_count; i++) {
        /* The patterns are constants that every test compiles, so only memory can be lacking. */
        if (regcomp(&classifier->patterns[i], log_rules[i].pattern, REG_EXTENDED) != 0) {
            out_of_memory();
        }
    }
    return classifier;
}

static bool match_rule(const regex_t *pattern, const char *text, struct match *match)
{
    regmatch_t groups[MAX_GROUPS];
    int result = regexec(pattern, text, MAX_GROUPS, groups, 0);
    if (result == REG_NOMATCH) {
        return false;
    }
    if (result != 0) {
        out_of_memory();
    }
    for (size_t i = 0; i < MAX_GROUPS; i++) {
        if (groups[i].rm_so >= 0) {
            match->group[i] = phrase_printf("%.*s", (int)(groups[i].rm_eo - groups[i].rm_so),
                                            text + groups[i].rm_so);
            text_trim(match->group[i].text);
        }
    }
    return true;
}

bool classifier_feed(struct classifier *classifier, const char *text, double seconds)
{
    struct match match = {.seconds = seconds};
    for (size_t i = 0; i < log_rule_count; i++) {
        if (match_rule(&classifier->patterns[i], text, &match)) {
            match.rule = &log_rules[i];
            if (match.rule->apply != NULL) {
                match.rule->apply(&classifier->reading, &match);
            }
            return true;
        }
    }
    return false;
}

void classifier_flush(struct classifier *classifier)
{
    reading_flush(&classifier->reading);
}

bool classifier_saw_collector(const struct classifier *classifier)
{
    return classifier->reading.collector;
}

void classifier_destroy(struct classifier *classifier)
{
    for (size_t i = 0; i < log_rule_count; i++) {
        regfree(&classifier->patterns[i]);
    }
    free(classifier->patterns);
    free(classifier);
}

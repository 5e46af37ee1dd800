#include "checks/mce/pattern.h"

void pattern_compile(regex_t *pattern, const char *expression, int flags)
{
    /* The expressions are constants that the tests compile, so only memory can be lacking. */
    if (regcomp(pattern, expression, REG_EXTENDED | flags) != 0) {
        out_of_memory();
    }
}

bool pattern_matches(const regex_t *pattern, const char *text, struct phrase *groups)
{
    /* Finding the groups costs many times more than finding that there is no match. */
    regmatch_t found[MAX_GROUPS];
    int result = regexec(pattern, text, 0, NULL, 0);
    if (result == 0 && groups != NULL) {
        result = regexec(pattern, text, MAX_GROUPS, found, 0);
    }
    if (result == REG_NOMATCH) {
        return false;
    }
    if (result != 0) {
        out_of_memory();
    }
    for (size_t i = 0; groups != NULL && i < MAX_GROUPS; i++) {
        groups[i].text[0] = '\0';
        if (found[i].rm_so >= 0) {
            groups[i] = phrase_printf("%.*s", (int)(found[i].rm_eo - found[i].rm_so),
                                      text + found[i].rm_so);
            text_trim(groups[i].text);
        }
    }
    return true;
}

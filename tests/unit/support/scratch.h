/* A temporary working directory for a group of tests that read files. */
#ifndef TESTS_UNIT_SUPPORT_SCRATCH_H
#define TESTS_UNIT_SUPPORT_SCRATCH_H

/* A group's set-up and tear-down. */
int scratch_enter(void **state);
int scratch_leave(void **state);

/* Creates the file's folder too. */
void scratch_write(const char *path, const char *text);

#endif

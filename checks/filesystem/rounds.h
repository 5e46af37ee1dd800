/* Repeats the tests for a stage's duration, in whatever room the file system has at the time. */
#ifndef CHECKS_FILESYSTEM_ROUNDS_H
#define CHECKS_FILESYSTEM_ROUNDS_H

#include "checks/filesystem/volume.h"

/* The volume is left crowded only if too little could be tested. */
void rounds_run(struct volume *volume);

#endif

/* The long mode: rounds of several files at the best block size, verified and then sought out. */
#ifndef CHECKS_TAPE_STREAM_H
#define CHECKS_TAPE_STREAM_H

#include "checks/tape/session.h"

/* Follows a sweep, and moves the session's phase on. False if it was cut short. */
bool tape_stream(struct tape_session *session, struct error *error);

#endif

/* Lists and hashes a folder that may have come from anyone. */
#ifndef REPORTS_SIGNING_WALK_H
#define REPORTS_SIGNING_WALK_H

#include "reports/signing/members.h"

enum {
    WALK_DEPTH_LIMIT = 32
};

enum walk_mode {
    WALK_READ,
    WALK_READ_AND_SYNC,
};

/*
 * Fills `found`, sorted, with everything below the folder. It follows no link below the folder, and
 * opens only plain files and folders. A member that cannot be read, or lies too deep, has `failure`
 * set. False if the folder itself cannot be read, or holds more than MEMBER_LIMIT members.
 */
bool folder_walk(const char *folder, enum walk_mode mode, struct member_list *found,
                 struct error *error);

#endif

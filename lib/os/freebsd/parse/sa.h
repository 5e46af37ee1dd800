/* What the answers of the sa(4) tape driver mean. Pure. */
#ifndef LIB_OS_FREEBSD_PARSE_SA_H
#define LIB_OS_FREEBSD_PARSE_SA_H

#include "lib/os/tape.h"

/* From MTIOCEXTGET's XML: the limits, the block mode, compression and the position. */
bool sa_parse_status(const char *xml, struct tape_status *status, struct error *error);
/*
 * Who takes no block of this size; TAPE_LIMITS if all do. With allow_io_split the driver would cut
 * it into several blocks rather than refuse it, so it must not be asked.
 */
enum tape_limit sa_refuser(const struct tape_status *status, size_t size);

/* One read() or write(), and the sense data that the driver latched during it. */
struct sa_transfer {
    bool is_write;
    size_t size;
    int64_t result; /* a count of bytes, or a negated errno value */
    struct sense sense;
};

/* Its true `result`: the driver counts no bytes for a read that the drive only remarked on. */
int64_t sa_true_result(struct sa_transfer transfer);
enum tape_result sa_judge_transfer(struct sa_transfer transfer);
/* For a command that failed with an errno value. */
enum tape_result sa_judge_failure(int code, const struct sense *sense);
/* Whether a move or a filemark failed, though the driver calls it a success. */
bool sa_fell_short(const struct sense *sense);

#endif

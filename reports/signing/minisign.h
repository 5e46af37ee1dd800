/* Detached signatures in minisign's prehashed format, over bytes in memory. */
#ifndef REPORTS_SIGNING_MINISIGN_H
#define REPORTS_SIGNING_MINISIGN_H

#include "reports/signing/keys.h"

#define UNTRUSTED_PREFIX "untrusted comment: "
#define TRUSTED_PREFIX "trusted comment: "

enum {
    TRUSTED_COMMENT_LIMIT = 4000, /* bytes; the most that we write */
};

enum signature_state {
    SIGNATURE_GOOD,
    SIGNATURE_MALFORMED,
    SIGNATURE_LEGACY,     /* made with `minisign -l`, which we refuse */
    SIGNATURE_WRONG_KEY,  /* it names another key */
    SIGNATURE_FORGED,     /* it names this key, but it or its trusted comment was changed */
    SIGNATURE_OTHER_DATA, /* it is this key's, but for other bytes */
};

struct signature_check {
    enum signature_state state;
    struct phrase claimed_key_id; /* unproven unless good; "" if malformed */
    char trusted_comment[8192];   /* "" unless good */
};

/* Starts libsodium. The functions here and in keys.h call it themselves. */
bool minisign_setup(struct error *error);

/*
 * Appends the text of a .minisig file, after verifying it. The comment is made one printable line,
 * and cut at the limit.
 */
bool minisign_sign(const void *bytes, size_t size, const struct secret_key *key,
                   const char *trusted_comment, struct buffer *signature, struct error *error);

/* False only if libsodium cannot start: the answer is in `check`. */
bool minisign_verify(const void *bytes, size_t size, const struct buffer *signature,
                     const struct public_key *key, struct signature_check *check,
                     struct error *error);

#endif

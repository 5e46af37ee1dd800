/* The text of minisign's key files. An error continues a sentence that starts with a file name. */
#ifndef REPORTS_SIGNING_KEY_TEXT_H
#define REPORTS_SIGNING_KEY_TEXT_H

#include "reports/signing/keys.h"

/* A whole key file, by value, so that a secret leaves no copy on the heap. */
struct key_text {
    char text[320];
};

void public_key_format(const struct public_key *key, struct key_text *file);
void secret_key_format(const struct secret_key *key, struct key_text *file);

/* These take UTF-8 with LF line ends. */
bool public_key_parse(const char *text, struct public_key *key, struct error *error);
bool secret_key_parse(const char *text, const char *passphrase, struct secret_key *key,
                      struct error *error);

#endif

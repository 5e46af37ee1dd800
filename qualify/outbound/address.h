/* An HTTP URL. Its user, password, path and query may each be a secret: only `origin` is shown. */
#ifndef QUALIFY_OUTBOUND_ADDRESS_H
#define QUALIFY_OUTBOUND_ADDRESS_H

#include "qualify/outbound/libcurl.h"

struct address {
    char *scheme, *host, *port; /* the port also when it is the scheme's own */
    char *user, *password;      /* decoded; NULL if absent */
    char *origin;               /* https://host:8443 */
};

/* No error quotes the URL. Release the address in every case. */
bool address_parse(const struct libcurl *library, const char *url, struct address *address,
                   struct error *error);
void address_free(struct address *address);

bool address_is_loopback(const struct address *address);
/* Whether what was meant for `from` may go to `to`: the same server, or its HTTPS side. */
bool address_is_same_server(const struct address *from, const struct address *to);

/* The URL with `name` added to a path that is empty or ends in '/'. The caller frees it. */
char *url_with_file_name(const char *url, const char *name);

#endif

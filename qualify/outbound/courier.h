/*
 * A process that runs one errand that may block: a request, or a write to the metrics file. Its
 * orders come through a socket, so no secret is on its command line. It dies with the supervisor.
 */
#ifndef QUALIFY_OUTBOUND_COURIER_H
#define QUALIFY_OUTBOUND_COURIER_H

#include <sys/types.h>

#include "qualify/worker/channel.h"

#define COURIER_COMMAND "__courier"

/* Start from {0}. */
struct courier {
    bool is_out;
    pid_t pid;
    struct channel channel;
    struct buffer unsent;
    double deadline;
    struct error error; /* why it could not start */
};

/* ---- errands.c: each gives an errand for courier_send() ---- */

json_t *errand_notify(json_t *settings, const json_t *message, unsigned attempts, double seconds);
json_t *errand_upload(json_t *settings, const char *folder, const char *name);
json_t *errand_write(const char *path, const char *text);
/* The courier's main(). */
int courier_serve(void);

/* ---- courier.c: none of these blocks ---- */

/* Takes the errand over. The courier must not be out. */
void courier_send(struct courier *courier, json_t *errand);
/*
 * NULL unless it has just come back, or has been killed for being late. Otherwise the result, to
 * be released: {done, error?, may_pass?, retry_after?}.
 */
json_t *courier_poll(struct courier *courier);
/* Kills it, if it is out. */
void courier_recall(struct courier *courier);

#endif

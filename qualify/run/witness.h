/*
 * A process that outlives a killed supervisor just long enough to record its death. Without that
 * record, a later reboot would look like the crash that ended the run.
 */
#ifndef QUALIFY_RUN_WITNESS_H
#define QUALIFY_RUN_WITNESS_H

#define WITNESS_COMMAND "__witness"

/* Gives the descriptor whose closing it waits for; -1 if it cannot start. */
int witness_start(const char *folder, const char *token);
void witness_dismiss(int witness);
/* The witness's main(). */
int witness_serve(const char *folder, const char *token);

#endif

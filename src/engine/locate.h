/* Finds, among today's connections, the server on which an older term had a branch. Since then the sinks may have
 * changed, and the server may have a new address. */
#ifndef LOCKSTEP_ENGINE_LOCATE_H
#define LOCKSTEP_ENGINE_LOCATE_H

#include "commit/participant.h"

/* The driver's `locate`; `context` is the session. */
bool locate_branch(void *context, const struct term *term, int branch, struct participant **found, struct error *err);

#endif

/* What the protocol's procedures share. Only src/commit includes it. */
#ifndef LOCKSTEP_COMMIT_PROCEDURE_H
#define LOCKSTEP_COMMIT_PROCEDURE_H

#include "commit/protocol.h"

void procedure_start(struct protocol *protocol, protocol_handler *handler, enum step step);
/* Asks for `step`, and names who takes its reply. */
void procedure_next(struct protocol *protocol, protocol_handler *handler, enum step step);
/* Ends the procedure and the term. */
void procedure_fail(struct protocol *protocol, const struct error *err);
/* The same if the step failed, and says so. */
bool procedure_failed(struct protocol *protocol, const struct reply *reply);

/* Settles `subject`, which has been read, and then calls `then`; or fails the procedure. */
void settle_term(struct protocol *protocol, void (*then)(struct protocol *protocol));
/* The same for a mark whose term the store does not know. `subject` is that term, missing. */
void settle_stray(struct protocol *protocol, void (*then)(struct protocol *protocol));
/* The same for one mark of a retired term, which a branch that has come back may hold. */
void settle_leftover(struct protocol *protocol, void (*then)(struct protocol *protocol));

#endif

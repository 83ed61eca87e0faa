/* A failure, with a kind that tells the caller what to do next.
 *
 * A function that can fail returns false or NULL and fills `err`. Callers add context on the way up, and the one who
 * decides logs it. A message says what failed, where, and what to do. It never holds a password. */
#ifndef LOCKSTEP_BASE_ERROR_H
#define LOCKSTEP_BASE_ERROR_H

#include <stdbool.h>

#include "base/memory.h"

enum error_kind {
    ERROR_NONE,
    ERROR_INTERNAL,    /* Unexpected. Exit 1. */
    ERROR_SETUP,       /* Usage, job file, login, grant, table or topic. Exit 2 at the start; a running job waits. */
    ERROR_BAD_RECORD,  /* This record can never land as it is. `on_bad_record` decides; exit 3. */
    ERROR_DECISION,    /* Going on could lose or double rows, so a person must decide. Exit 4. */
    ERROR_UNAVAILABLE, /* An outage; the step certainly did not happen. Wait and try again. */
    ERROR_UNKNOWN,     /* The connection was lost or timed out; the step may have happened. Ask the database. */
    ERROR_CONFLICT,    /* A deadlock or lock timeout. Roll back the whole transaction and try again. */
    ERROR_FENCED,      /* Someone else owns the work now. */
    ERROR_STALE,       /* A table is not as it was read, or has to be made or extended first. */
};

enum {
    EXIT_DONE = 0,
    EXIT_INTERNAL = 1,
    EXIT_SETUP = 2,
    EXIT_BAD_RECORD = 3,
    EXIT_DECISION = 4,
    EXIT_DIFFERENT = 5
};

struct error {
    enum error_kind kind;
    int code; /* The server's or the library's own number, or 0. */
    char message[1024];
};

PRINTF_LIKE(3) void error_fill(struct error *err, enum error_kind kind, const char *format, ...);
PRINTF_LIKE(2) void error_put_before(struct error *err, const char *format, ...);
PRINTF_LIKE(2) void error_put_after(struct error *err, const char *format, ...);

static inline bool error_failed(void) {
    return false;
}

/* Each gives false, for `return error_set(...)`. They are macros so that the analyser sees it. */
#define error_set(...) (error_fill(__VA_ARGS__), error_failed())          /* (err, kind, format, ...) */
#define error_prefix(...) (error_put_before(__VA_ARGS__), error_failed()) /* (err, format, ...): "prefix: message" */
#define error_hint(...) (error_put_after(__VA_ARGS__), error_failed())    /* (err, format, ...): "message. Hint" */

int error_exit_code(const struct error *err);

#endif

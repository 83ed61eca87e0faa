/* The names of the protocol. A writer works under a term, whose id is never reused; any doubt ends the term. */
#ifndef LOCKSTEP_COMMIT_TERM_H
#define LOCKSTEP_COMMIT_TERM_H

#include "base/random.h"
#include "base/slice.h"

struct term_id {
    char text[RANDOM_ID_SIZE]; /* Empty for "nobody". */
};

/* One participant's part in one checkpoint. */
struct branch_id {
    struct term_id term;
    int64_t seq; /* The checkpoint's number within the term, from 1. */
    int branch;
};

#endif

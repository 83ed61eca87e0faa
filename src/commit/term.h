/* The names of the protocol. A writer works under a term, whose id is never reused; any doubt ends the term. */
#ifndef LOCKSTEP_COMMIT_TERM_H
#define LOCKSTEP_COMMIT_TERM_H

#include "base/random.h"
#include "base/slice.h"

enum {
    MOST_BRANCHES = 16,
    PLACE_SIZE = 512
};

struct term_id {
    char text[RANDOM_ID_SIZE]; /* Empty for "nobody". */
};

static inline bool term_id_equal(struct term_id left, struct term_id right) {
    return strcmp(left.text, right.text) == 0;
}

static inline bool term_id_is_set(struct term_id id) {
    return id.text[0] != '\0';
}

/* One participant's part in one checkpoint. */
struct branch_id {
    struct term_id term;
    int64_t seq; /* The checkpoint's number within the term, from 1. */
    int branch;
};

/* A term only ever moves down this list. */
enum term_state {
    TERM_OPEN,
    TERM_FENCED,  /* It can claim and decide nothing more, so `seq` is final. */
    TERM_SETTLED, /* Every branch is finished, and every mark was seen to equal `seq`. */
    TERM_RETIRED, /* Its marks no longer prove anything, and may go. */
    TERM_MISSING, /* The store has no such term. */
};

/* What the store knows of a term. It is settled by this, not by today's job file. */
struct term {
    struct term_id id;
    enum term_state state;
    bool is_held;     /* Its writer's session with the store is alive. */
    int64_t seq;      /* The last checkpoint that was decided. Stays 0 under the atomic commit. */
    int branch_count; /* 0 under the atomic commit. */
    char places[MOST_BRANCHES][PLACE_SIZE];
};

#endif

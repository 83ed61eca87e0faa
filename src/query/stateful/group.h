/* The aggregates of one group of rows.
 *
 * State: (group) -> the number of its rows, and a few numbers for each call. A call that must know its values has a
 * side row for each: (group, call, value) -> how many rows have it. A value counts when its first row comes, and stops
 * counting when its last row goes. */
#ifndef LOCKSTEP_QUERY_STATEFUL_GROUP_H
#define LOCKSTEP_QUERY_STATEFUL_GROUP_H

#include "query/stateful/keeper.h"

enum {
    SQUARE_SCALE = 6 /* The places to which Flink rounds the square of a DECIMAL. */
};

enum side_rows {
    SIDE_NONE,
    SIDE_COUNTED, /* One for each distinct value. */
    SIDE_LISTED,  /* One for each row: the value, then its serial. */
};

/* How one call is computed. */
struct folding {
    const struct aggregate_call *call;
    size_t index;
    enum fold fold;
    const struct type *type; /* Of the value; NULL if there is none. */
    size_t value_count;      /* The arguments that make the value. */
    size_t column;           /* That a plain call takes. */
    enum side_rows side;
    bool is_distinct;
    bool holds_values; /* Only the number of its distinct values, or their sum, matters; and none is taken back. */
    bool skips_nulls;
    bool is_real;
    bool only_counts; /* A COUNT with no side rows. */
    bool is_plain;    /* It has no FILTER, and takes nothing, or a column whose NULLs it skips. */
    bool has_queue;   /* More side rows hold the values by their serials. */
};

struct foldings {
    struct folding *items;
    size_t count;
    bool retracts;
    bool are_plain;
    bool has_sides;
    bool needs_serials;
    bool may_refuse; /* A sum could overflow. */
};

/* A sum that stays exact when it passes 128 bits and comes back. */
struct wide_sum {
    int128 low;
    int64_t wraps;
};

struct accumulator {
    int64_t count; /* Of the values that it holds. */
    int64_t serial;
    union {
        struct {
            struct wide_sum sum;
            struct wide_sum squares;
        };
        struct {
            double real_sum;
            double real_squares;
        };
        struct {
            struct datum value;
            bool is_stale; /* `value` has gone, and the side rows know the next. */
        };
    };
};

struct group {
    struct desk_item item;
    bool is_loaded;
    bool is_stored;
    bool is_listed;  /* By `next`. */
    bool is_carried; /* Over from an earlier call. */
    int64_t row_count;
    int64_t mark; /* The operator's own, and stored. */
    struct group *next;
    struct hold *hold;              /* NULL unless it is in one; then the next three are set. */
    uint64_t last_turn;             /* The number of its last row among the operator's, or 0. */
    const struct tuple *last_cause; /* That row, if it came in this call. */
    const struct datum *given;      /* The row that stood for it before. */
    struct accumulator accumulators[];
};

/* What a row brings to one call. */
struct share {
    struct datum value;
    struct slice packed;     /* For a call with side rows. */
    struct held_value *held; /* For a value that a hold keeps. */
    int64_t weight;          /* 0 if the call leaves the row out. */
};

struct foldings foldings_of(struct keeper *keeper, const struct aggregate_call *calls, size_t count, bool retracts);
bool fold_needs_no_check(enum fold fold);                                                      /* Of a row's value. */
bool folding_square(const struct folding *folding, const struct datum *value, int128 *square); /* If it fits. */

/* Evaluates the arguments. NULL if that fails, and keeper_failure says why. */
struct share *group_shares(struct keeper *keeper, const struct foldings *foldings, const struct datum *fields);

/* The same in two steps. The first gives the shares of all the rows, one row after another, but fills only those of
 * the plain calls, which cannot fail. The second fills one row's others. */
struct share *group_begin_shares(struct keeper *keeper, const struct foldings *foldings, const struct tuple *rows,
                                 size_t count);
bool group_finish_shares(struct keeper *keeper, const struct foldings *foldings, const struct datum *fields,
                         struct share *shares);

/* Both copy the key, and read nothing. The first announces the key when it is new to the call. */
struct group *group_on_desk(struct keeper *keeper, const struct foldings *foldings, struct slice key, bool *is_new);
struct group *group_create(struct keeper *keeper, const struct foldings *foldings, struct slice key);

void group_expect(struct keeper *keeper, const struct foldings *foldings, const struct group *group,
                  const struct share *shares);
void group_load(struct keeper *keeper, const struct foldings *foldings, struct group *group); /* Unless it is loaded. */
void group_decode(struct keeper *keeper, const struct foldings *foldings, struct group *group, struct slice value);

/* Says why a row would make a sum overflow, or gives NULL. Rows that may be taken back are never refused, since their
 * minus would then be wrong: such a group has no result while its sum is too large. */
const char *group_refusal(struct keeper *keeper, const struct foldings *foldings, const struct group *group,
                          const struct share *shares);

/* A minus of what the group does not hold is left out. */
void group_apply(struct keeper *keeper, const struct foldings *foldings, struct group *group,
                 const struct share *shares, int32_t sign);

/* Copies what its totals borrow from the round. */
void group_carry(const struct foldings *foldings, struct group *group, struct arena *arena);

/* Writes the group, or deletes it if it has no rows. */
void group_save(struct keeper *keeper, const struct foldings *foldings, struct group *group);
void group_delete_sides(struct keeper *keeper, const struct foldings *foldings, const struct group *group);

/* Merging is both of these, for the DISTINCT calls follow their side rows. The second takes a page of those from
 * `from`, adds them to each of `into` or subtracts them, and says whether they were the last. */
void group_merge_totals(const struct foldings *foldings, struct group *into, const struct group *from);
bool group_move_sides(struct keeper *keeper, const struct foldings *foldings, struct slice from, int32_t sign,
                      struct group *const *into, size_t into_count);

/* Undoes the merging of totals. If it cannot, it gives false, and they must be cleared and added up anew. */
bool group_subtract_totals(const struct foldings *foldings, struct group *from, const struct group *part);
void group_clear_totals(const struct foldings *foldings, struct group *group);

/* Fills a datum for each call. Says why it cannot, or gives NULL. */
const char *group_results(struct keeper *keeper, const struct foldings *foldings, struct group *group,
                          struct datum *results);

/* For the files that implement the above, and for OVER. */

size_t group_size(const struct foldings *foldings);
struct buffer *begin_side_key(struct keeper *keeper, const struct group *group, size_t call, bool is_queue);
void group_settle(struct keeper *keeper, const struct foldings *foldings, struct group *group); /* Ends staleness. */
bool sum_fits(struct wide_sum sum, const struct type *type);
const char *overflow_of(struct keeper *keeper, const struct folding *folding);

static inline double rounded_real(const struct folding *folding, double real) {
    return folding->type->kind == TYPE_FLOAT ? (float)real : real;
}

static inline bool fold_sums(enum fold fold) {
    return fold >= FOLD_SUM && fold <= FOLD_STDDEV_SAMP;
}

static inline bool fold_squares(enum fold fold) {
    return fold >= FOLD_VAR_POP && fold <= FOLD_STDDEV_SAMP;
}

static inline bool fold_picks(enum fold fold) {
    return fold >= FOLD_MIN && fold <= FOLD_SINGLE_VALUE;
}

#endif

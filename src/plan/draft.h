/* Steps while an INSERT is being planned. Until plan_finish they are a tree, so any of them may be changed in place.
 *
 * Planning has four passes: `bind` makes drafts from a query, moving each filter as near to its table as it can;
 * `shape` chooses how each runs, sees to it that every minus is one that its reader can take, and drops the columns
 * that nobody reads. Whatever fails has complained, and returns NULL or false. */
#ifndef LOCKSTEP_PLAN_DRAFT_H
#define LOCKSTEP_PLAN_DRAFT_H

#include "plan/plan.h"

#define NO_COLUMN SIZE_MAX
#define NO_LAST_RANK INT64_MAX

/* A step, with what is known of it only until it has its shape. */
struct draft {
    struct step step;

    const struct declared *table; /* Of a scan, whose connector is opened later, */
    struct sql_options options;   /* with these. */
    bool is_table;                /* A calc that gives a table's declared columns, and then the scan's last. */
    bool is_as_of;                /* A join FOR SYSTEM_TIME AS OF, */
    size_t as_of_column;          /* of this column on its left, or of NO_COLUMN. */
    struct column_list sessions;  /* The PARTITION BY of a SESSION. */
};

static inline struct draft *draft_of(struct step *step) {
    return (struct draft *)step;
}

struct planner {
    struct plan *plan;
    struct catalog *catalog;
    struct arena *arena;
    struct binder binder; /* For calls that the planner makes itself. */
    struct span span;     /* Of the clause at hand, which new steps take. */
    size_t line;
    size_t size; /* Of all drafts so far, in columns. */
};

struct planner planner_start(struct plan *plan, struct catalog *catalog, struct span span);

#define planner_fail(planner, span, ...) (sql_file_complain((planner)->plan->file, (span), __VA_ARGS__), NULL)
#define planner_refuse(planner, span, ...) (sql_file_complain((planner)->plan->file, (span), __VA_ARGS__), false)
#define planner_array(planner, type, count) ((type *)arena_zeroed((planner)->arena, (count) + 1, sizeof(type)))

/* Makes room for one more in an array of `count` items that has only ever grown by this. */
void *planner_grow(struct planner *planner, const void *items, size_t count, size_t item_size);

void column_list_add(struct planner *planner, struct column_list *list, size_t column);
size_t column_list_find(struct column_list list, size_t column); /* Its place, or NO_COLUMN. */
bool column_list_covers(struct column_list list, struct column_list part);
void expr_list_add(struct planner *planner, struct expr_list *list, const struct expr *expr);

/* `right` may be NULL, and so may `left`. Fill in its own part, and then describe it. */
struct step *draft_create(struct planner *planner, enum step_kind kind, struct step *left, struct step *right);

/* Works out a step's columns, changes and unique keys from its inputs, and returns it. */
struct step *draft_describe(struct planner *planner, struct step *step);

/* Of a calc, a column that only passes keeps its input's name. */
struct step *draft_calc(struct planner *planner, struct step *input, struct expr_list columns);
const struct expr *draft_column(struct planner *planner, const struct step *step, size_t column);
struct expr_list draft_columns(struct planner *planner, const struct step *step); /* All, in order. */

/* The columns of `*step` that hold `exprs`. Puts a calc on top for those that are no plain column. */
struct column_list draft_hold(struct planner *planner, struct step **step, struct expr_list exprs);

/* So that a row can take out of a total just what it put in, the call reads from `*step` whatever is volatile. */
void draft_hold_volatile(struct planner *planner, struct step **step, struct aggregate_call *call);

/* Keeps the rows for which `condition` holds, judging each part of it as early as can be. */
struct step *draft_filter(struct planner *planner, struct step *step, const struct expr *condition);

/* A join, whose `condition` may be NULL. Its keys are found when it is shaped. */
struct step *draft_join(struct planner *planner, enum join_kind kind, struct step *left, struct step *right);
void draft_join_on(struct planner *planner, struct step *join, const struct expr *condition);

bool step_has_unique_key(const struct step *step, struct column_list columns); /* One that they cover. */
bool rank_keeps_one_by_time(const struct step *step);

#endif

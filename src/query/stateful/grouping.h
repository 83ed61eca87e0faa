/* What GROUP BY has in common with its forms for windows. */
#ifndef LOCKSTEP_QUERY_STATEFUL_GROUPING_H
#define LOCKSTEP_QUERY_STATEFUL_GROUPING_H

#include "query/stateful/hold.h"

struct grouping {
    struct keeper keeper;
    const struct aggregate_step *aggregate;
    struct foldings foldings;
    uint64_t turn;
    struct group *entered; /* The held groups that this call has met. */
};

void *grouping_create(size_t size, const struct keeper_calls *calls, const struct step *step, struct state *state);

/* As group_finish_shares, but a row that fails is set aside. */
bool grouping_finish_shares(struct grouping *grouping, const struct tuple *tuple, struct share *shares);

/* Begins a call, as hold_enter does. */
void grouping_enter(struct grouping *grouping, struct entrant *entrants, size_t count);

/* Ends a call after which the groups stay held. */
void grouping_carry(struct grouping *grouping);

/* Applies the row, and makes it the group's last cause; or sets it aside. */
void grouping_admit(struct grouping *grouping, struct entrant entrant, const struct tuple *tuple);

/* A row that starts with a group's keys, which it takes from the front of `packed_keys`. */
struct datum *grouping_keyed_row(struct grouping *grouping, struct slice packed_keys);
void grouping_set_aside(struct grouping *grouping, const struct datum *keyed_row, const char *problem);

/* Gives the row of a window that has closed. `packed_keys` starts with the group's keys. */
void grouping_give_window(struct grouping *grouping, struct group *group, struct slice packed_keys, int64_t start_ms,
                          int64_t end_ms);

#endif

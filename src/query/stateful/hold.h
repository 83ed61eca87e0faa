/* Groups that are worked on in memory, and may stay there over many calls.
 *
 * While a step holds groups its state lacks their changes, so nothing may be sealed. In return a group is read and
 * written once for a whole checkpoint, and the distinct values of a window that closes meanwhile are never written. */
#ifndef LOCKSTEP_QUERY_STATEFUL_HOLD_H
#define LOCKSTEP_QUERY_STATEFUL_HOLD_H

#include "query/stateful/group.h"

/* A zeroed struct is empty. */
struct hold {
    struct arena arena;
    struct hash_table groups;
    struct hash_table values;
    size_t side_bytes;         /* About what saving the values would add to the cache. */
    size_t likely_value_count; /* As many as it had when it was last released. */
};

enum value_standing {
    VALUE_UNREAD,
    VALUE_ABSENT,
    VALUE_STORED,
    VALUE_ADDED,
};

/* Stands for the side row of a distinct value that is never taken back. */
struct held_value {
    uint64_t hash;
    const struct group *group;
    uint32_t call;
    uint32_t length;
    uint8_t standing;
    char packed[];
};

/* A row on its way into a group. */
struct entrant {
    struct hold *hold; /* NULL if it has been dealt with. */
    struct desk_item wanted;
    struct share *shares;
    struct group *group;
    bool is_like_last; /* Its group is that of the entrant just before it. */
};

/* Takes the key of the row's group, which it copies. */
void hold_expect(struct entrant *entrant, struct hold *hold, struct keeper *keeper, struct slice key,
                 struct share *shares);
/* The same, for a row of the group that the entrant just before it is for. */
void hold_expect_again(struct entrant *entrant, struct share *shares);
/* Finds the groups and the held values of all the rows, and announces to the state those that are new. */
void hold_enter(struct keeper *keeper, const struct foldings *foldings, struct entrant *entrants, size_t count);

bool hold_has_value(struct keeper *keeper, struct held_value *value); /* It may read the state. */
bool hold_add_value(struct keeper *keeper, struct held_value *value); /* Whether it is new. */
void hold_save_values(const struct hold *hold, struct keeper *keeper);

/* The groups that have taken a row, in the order of their last ones. The list lasts as long as the round. */
struct group **hold_changed_groups(const struct hold *hold, struct keeper *keeper, size_t *count);

size_t hold_bytes(const struct hold *hold); /* 0 if it is empty. */
void hold_release(struct hold *hold);

#endif

/* GROUP BY, and SELECT DISTINCT. State: (keys) -> the group.
 *
 * A push that does not hold gives one update for each group whose result has changed, in the order in which they were
 * last touched. The row that is taken back is worked out again from the group as it was. */
#include "query/stateful/grouping.h"
#include "query/stateful/operators.h"
#include "query/stateful/packing.h"

struct totals {
    struct grouping grouping;
    struct hold hold; /* The rows that were given borrow from it, so it is emptied only by the next push. */
};

/* NULL if the group is empty, or has a problem. With `tells`, that is set aside. */
static const struct datum *row_of(struct grouping *grouping, struct group *group, bool tells) {
    if (group->row_count == 0) {
        return NULL;
    }
    struct datum *fields = grouping_keyed_row(grouping, slice_from(group->item.key, 1));
    const char *problem =
        group_results(&grouping->keeper, &grouping->foldings, group, fields + grouping->aggregate->keys.count);
    if (problem != NULL && tells && group->last_cause != NULL) {
        keeper_set_aside(&grouping->keeper, 0, group->last_cause, SETBACK_BAD, problem);
    } else if (problem != NULL && tells) {
        grouping_set_aside(grouping, fields, problem);
    }
    return problem == NULL ? fields : NULL;
}

static bool has_same_results(const struct grouping *grouping, const struct datum *left, const struct datum *right) {
    size_t first = grouping->aggregate->keys.count;
    for (size_t i = 0; i < grouping->foldings.count; i++) {
        if (datum_compare(&grouping->aggregate->calls[i].type, &left[first + i], &right[first + i]) != 0) {
            return false;
        }
    }
    return true;
}

static void conclude(struct grouping *grouping, struct group *group) {
    struct keeper *keeper = &grouping->keeper;
    const struct datum *row = row_of(grouping, group, true);
    bool is_same = row != NULL && group->given != NULL && has_same_results(grouping, row, group->given);
    if (!is_same && group->given != NULL) {
        keeper_give(keeper, group->given, -1, group->last_cause);
    }
    if (!is_same && row != NULL) {
        keeper_give(keeper, row, 1, group->last_cause);
    }
    /* SELECT DISTINCT over rows that only come needs no count. */
    if (!is_same || grouping->foldings.count > 0 || grouping->foldings.retracts) {
        group_save(keeper, &grouping->foldings, group);
    }
    if (group->row_count > 0) {
        keeper_renew(keeper, group->item.key);
    } else {
        keeper_end_life(keeper, group->item.key);
    }
}

static void announce(struct totals *totals, const struct tuple *tuple, struct share *shares, struct entrant *entrant) {
    struct grouping *grouping = &totals->grouping;
    struct keeper *keeper = &grouping->keeper;
    if (!grouping_finish_shares(grouping, tuple, shares)) {
        *entrant = (struct entrant){0};
        return;
    }
    pack_columns(begin_key(keeper, TAG_KEPT), keeper_input(keeper, 0), grouping->aggregate->keys, tuple->fields);
    hold_expect(entrant, &totals->hold, keeper, buffer_slice(&keeper->key), shares);
}

static void push(struct keeper *keeper, size_t input, const struct tuples *in) {
    (void)input;
    struct totals *totals = (struct totals *)keeper;
    struct grouping *grouping = &totals->grouping;
    if (keeper->stage.held_bytes == 0) {
        hold_release(&totals->hold);
    }
    struct entrant *entrants = arena_allocate(keeper->arena, in->count * sizeof *entrants);
    struct share *shares = group_begin_shares(keeper, &grouping->foldings, in->items, in->count);
    for (size_t i = 0; i < in->count; i++) {
        announce(totals, &in->items[i], &shares[i * grouping->foldings.count], &entrants[i]);
    }
    grouping_enter(grouping, entrants, in->count);
    for (size_t i = 0; i < in->count; i++) {
        struct group *group = entrants[i].group;
        if (group != NULL && !group->is_loaded) {
            group_load(keeper, &grouping->foldings, group);
            group->given = row_of(grouping, group, false);
        }
        if (group != NULL) {
            grouping_admit(grouping, entrants[i], &in->items[i]);
        }
    }
    if (keeper_may_hold(keeper)) {
        grouping_carry(grouping);
        keeper->stage.held_bytes = hold_bytes(&totals->hold);
        return;
    }
    keeper->stage.held_bytes = 0;
    hold_save_values(&totals->hold, keeper);
    size_t count = 0;
    struct group **changed = hold_changed_groups(&totals->hold, keeper, &count);
    for (size_t i = 0; i < count; i++) {
        conclude(grouping, changed[i]);
    }
}

static void expire(struct keeper *keeper, struct slice unit) {
    const struct foldings *foldings = &((struct grouping *)keeper)->foldings;
    state_delete(keeper->state, unit);
    group_delete_sides(keeper, foldings, group_create(keeper, foldings, unit));
}

static void destroy(struct keeper *keeper) {
    hold_release(&((struct totals *)keeper)->hold);
}

struct stage *aggregate_stage_create(const struct step *step, struct state *state) {
    static const struct keeper_calls calls = {.push = push, .expire = expire, .destroy = destroy};
    return grouping_create(sizeof(struct totals), &calls, step, state);
}

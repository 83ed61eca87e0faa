#include "query/stateful/grouping.h"

#include "query/stateful/packing.h"
#include "query/stateful/timers.h"
#include "query/window.h"

void *grouping_create(size_t size, const struct keeper_calls *calls, const struct step *step, struct state *state) {
    struct grouping *grouping = keeper_create(size, calls, step, state);
    grouping->aggregate = &step->aggregate;
    grouping->foldings = foldings_of(&grouping->keeper, step->aggregate.calls, step->aggregate.call_count,
                                     step->inputs[0]->changes != CHANGES_APPEND);
    return grouping;
}

APART static bool finish_shares(struct grouping *grouping, const struct tuple *tuple, struct share *shares) {
    round_aim_at(grouping->keeper.round, tuple);
    bool is_read = group_finish_shares(&grouping->keeper, &grouping->foldings, tuple->fields, shares);
    if (!is_read) {
        keeper_set_aside(&grouping->keeper, 0, tuple, SETBACK_BAD, keeper_failure(&grouping->keeper));
    }
    return is_read;
}

bool grouping_finish_shares(struct grouping *grouping, const struct tuple *tuple, struct share *shares) {
    return grouping->foldings.are_plain || finish_shares(grouping, tuple, shares);
}

static const struct datum *copy_row(const struct step *step, const struct datum *row, struct arena *arena) {
    struct datum *copy = arena_allocate(arena, step->column_count * sizeof *copy);
    for (size_t i = 0; i < step->column_count; i++) {
        copy[i] = datum_copy(&step->columns[i].type, row[i], arena);
    }
    return copy;
}

void grouping_enter(struct grouping *grouping, struct entrant *entrants, size_t count) {
    grouping->entered = NULL;
    hold_enter(&grouping->keeper, &grouping->foldings, entrants, count);
}

void grouping_carry(struct grouping *grouping) {
    for (struct group *group = grouping->entered; group != NULL; group = group->next) {
        group_carry(&grouping->foldings, group, &group->hold->arena);
        if (!group->is_carried && group->given != NULL) {
            group->given = copy_row(grouping->keeper.stage.step, group->given, &group->hold->arena);
        }
        group->is_carried = true;
        group->is_listed = false;
        group->last_cause = NULL;
    }
}

inline void grouping_admit(struct grouping *grouping, struct entrant entrant, const struct tuple *tuple) {
    if (!entrant.group->is_listed) {
        entrant.group->is_listed = true;
        entrant.group->next = grouping->entered;
        grouping->entered = entrant.group;
    }
    const char *refusal = group_refusal(&grouping->keeper, &grouping->foldings, entrant.group, entrant.shares);
    if (refusal != NULL) {
        keeper_set_aside(&grouping->keeper, 0, tuple, SETBACK_BAD, refusal);
        return;
    }
    group_apply(&grouping->keeper, &grouping->foldings, entrant.group, entrant.shares, tuple->sign);
    entrant.group->last_cause = tuple;
    entrant.group->last_turn = ++grouping->turn;
}

struct datum *grouping_keyed_row(struct grouping *grouping, struct slice packed_keys) {
    struct keeper *keeper = &grouping->keeper;
    struct column_list keys = grouping->aggregate->keys;
    struct datum *fields = widened_row(keeper, NULL, 0, keeper->stage.step->column_count);
    for (size_t i = 0; i < keys.count; i++) {
        fields[i] = unpack_datum(keeper, &keeper_input(keeper, 0)->columns[keys.items[i]].type, &packed_keys);
    }
    return fields;
}

/* The rows of the group are gone, so one with nothing but its keys stands for them. */
void grouping_set_aside(struct grouping *grouping, const struct datum *keyed_row, const char *problem) {
    struct keeper *keeper = &grouping->keeper;
    size_t count = keeper_input(keeper, 0)->column_count;
    struct datum *fields = widened_row(keeper, NULL, 0, count);
    fill_nulls(fields, count);
    for (size_t i = 0; i < grouping->aggregate->keys.count; i++) {
        fields[grouping->aggregate->keys.items[i]] = keyed_row[i];
    }
    struct tuple tuple = keeper_timed_tuple(fields);
    keeper_set_aside(keeper, 0, &tuple, SETBACK_BAD, problem);
}

void grouping_give_window(struct grouping *grouping, struct group *group, struct slice packed_keys, int64_t start_ms,
                          int64_t end_ms) {
    struct keeper *keeper = &grouping->keeper;
    struct column_list keys = grouping->aggregate->keys;
    if (group->row_count == 0) {
        return;
    }
    struct datum *fields = grouping_keyed_row(grouping, packed_keys);
    struct datum *bounds = fields + keys.count + grouping->foldings.count;
    window_write_bounds(timers_zone(keeper), start_ms, end_ms, bounds);
    keeper_note_closed(keeper, datum_epoch_ms(bounds[2]));
    const char *problem = group_results(keeper, &grouping->foldings, group, fields + keys.count);
    if (problem != NULL) {
        grouping_set_aside(grouping, fields, problem);
    } else {
        keeper_give(keeper, fields, 1, NULL);
    }
}

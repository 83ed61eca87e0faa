/* GROUP BY over SESSION. A row starts a session that lasts for the gap, and sessions that touch become one.
 *
 * State: (keys, end) -> the session's start and serial; (keys, serial) -> its group; and a timer at its end. The group
 * is named apart so that its side rows stay where they are when the session grows. */
#include "query/stateful/grouping.h"
#include "query/stateful/operators.h"
#include "query/stateful/packing.h"
#include "query/stateful/timers.h"
#include "query/window.h"

enum part {
    PART_BOUNDS,
    PART_GROUP,
};

struct session {
    int64_t start_ms;
    int64_t end_ms;
    int64_t serial;
};

struct sessions {
    struct grouping grouping;
    struct group *changed; /* By this call. */
};

static struct buffer *keys_prefix(struct keeper *keeper, struct slice keys) {
    buffer_append(begin_key(keeper, TAG_KEPT), keys);
    return &keeper->key;
}

static struct slice key_of(struct keeper *keeper, struct slice keys, enum part part, int64_t number) {
    buffer_append_byte(keys_prefix(keeper, keys), (char)part);
    pack_ordered(&keeper->key, number);
    return buffer_slice(&keeper->key);
}

static struct slice timer_of(struct keeper *keeper, struct slice keys, int64_t end_ms) {
    buffer_append(begin_timer(keeper, end_ms), keys);
    return buffer_slice(&keeper->key);
}

static struct session session_of(struct keeper *keeper, int64_t end_ms, struct slice value) {
    int64_t start_ms = unpack_time(keeper, &value);
    return (struct session){start_ms, end_ms, unpack_count(keeper, &value)};
}

static struct group *group_of(struct sessions *sessions, struct slice keys, int64_t serial) {
    struct keeper *keeper = &sessions->grouping.keeper;
    bool is_new = false;
    struct group *group =
        group_on_desk(keeper, &sessions->grouping.foldings, key_of(keeper, keys, PART_GROUP, serial), &is_new);
    if (is_new) {
        group_load(keeper, &sessions->grouping.foldings, group);
        group->next = sessions->changed;
        sessions->changed = group;
    }
    return group;
}

/* Open sessions do not touch, and none is shorter than the gap, so a row's own can touch two at most. */
static size_t find_touched(struct keeper *keeper, struct slice keys, struct session own, int64_t closed_ms,
                           struct session touched[2]) {
    struct slice after = arena_copy(keeper->arena, key_of(keeper, keys, PART_BOUNDS, own.start_ms - 1));
    struct slice prefix = {after.bytes, after.length - ORDERED_SIZE};
    struct cursor cursor;
    cursor_open(&cursor, keeper, (struct state_range){.prefix = prefix, .after = after}, 2);
    size_t count = 0;
    for (const struct state_entry *entry; count < 2 && (entry = cursor_next(&cursor)) != NULL;) {
        struct slice end = slice_from(entry->key, prefix.length);
        struct session session = session_of(keeper, unpack_time(keeper, &end), entry->value);
        if (window_closing_ms(timers_zone(keeper), session.end_ms) <= closed_ms) {
            continue;
        }
        if (session.start_ms > own.end_ms) {
            break;
        }
        touched[count++] = session;
    }
    return count;
}

static void remove_bounds(struct keeper *keeper, struct slice keys, int64_t end_ms) {
    state_delete(keeper->state, key_of(keeper, keys, PART_BOUNDS, end_ms));
    state_delete(keeper->state, timer_of(keeper, keys, end_ms));
}

static void write_bounds(struct keeper *keeper, struct slice keys, struct session session) {
    pack_ordered(begin_value(keeper), session.start_ms);
    pack_number(&keeper->value, session.serial);
    state_put(keeper->state, key_of(keeper, keys, PART_BOUNDS, session.end_ms), buffer_slice(&keeper->value));
    timers_put(keeper, timer_of(keeper, keys, session.end_ms), SLICE(""));
}

/* The smaller moves, so that no row moves often. Gives the serial that stays. */
static int64_t merge(struct sessions *sessions, struct slice keys, const struct session touched[2]) {
    struct keeper *keeper = &sessions->grouping.keeper;
    const struct foldings *foldings = &sessions->grouping.foldings;
    struct group *groups[2] = {group_of(sessions, keys, touched[0].serial),
                               group_of(sessions, keys, touched[1].serial)};
    size_t larger = groups[1]->row_count > groups[0]->row_count;
    struct group *from = groups[1 - larger];
    while (!group_move_sides(keeper, foldings, from->item.key, 1, &groups[larger], 1)) {
    }
    group_merge_totals(foldings, groups[larger], from);
    from->row_count = 0;
    return touched[larger].serial;
}

static void add(struct sessions *sessions, struct slice keys, struct session own, const struct session *touched,
                size_t count, const struct share *shares) {
    struct keeper *keeper = &sessions->grouping.keeper;
    own.serial = count == 0   ? keeper_next_serial(keeper)
                 : count == 1 ? touched[0].serial
                              : merge(sessions, keys, touched);
    for (size_t i = 0; i < count; i++) {
        own.start_ms = MIN(own.start_ms, touched[i].start_ms);
        own.end_ms = MAX(own.end_ms, touched[i].end_ms);
    }
    for (size_t i = 0; i < count; i++) {
        if (touched[i].end_ms != own.end_ms) {
            remove_bounds(keeper, keys, touched[i].end_ms);
        }
    }
    if (count != 1 || touched[0].start_ms != own.start_ms || touched[0].end_ms != own.end_ms) {
        write_bounds(keeper, keys, own);
    }
    group_apply(keeper, &sessions->grouping.foldings, group_of(sessions, keys, own.serial), shares, 1);
}

/* As in Flink, a session keeps its bounds when a row is taken back. */
static void take(struct sessions *sessions, const struct tuple *tuple, struct slice keys) {
    struct grouping *grouping = &sessions->grouping;
    struct keeper *keeper = &grouping->keeper;
    struct share *shares = group_begin_shares(keeper, &grouping->foldings, tuple, 1);
    int64_t time_ms = 0;
    if (!keeper_time_of(keeper, 0, tuple, grouping->aggregate->window.time_column, &time_ms) ||
        !grouping_finish_shares(grouping, tuple, shares)) {
        return;
    }
    int64_t closed_ms = keeper->follows_clock ? time_ms - 1 : keeper_closed_ms(keeper, tuple->watermark_ms);
    struct session own = {.start_ms = window_reading(timers_zone(keeper), time_ms)};
    own.end_ms = own.start_ms + grouping->aggregate->window.size_ms;
    struct session touched[2];
    size_t count = find_touched(keeper, keys, own, closed_ms, touched);
    struct group *first = count > 0 ? group_of(sessions, keys, touched[0].serial) : NULL;
    const char *refusal = first != NULL ? group_refusal(keeper, &grouping->foldings, first, shares) : NULL;
    if (count == 0 && window_closing_ms(timers_zone(keeper), own.end_ms) <= closed_ms) {
        timers_refuse_late(keeper, 0, tuple);
    } else if (refusal != NULL) {
        keeper_set_aside(keeper, 0, tuple, SETBACK_BAD, refusal);
    } else if (tuple->sign > 0) {
        add(sessions, keys, own, touched, count, shares);
    } else if (first != NULL && (keeper->follows_clock || touched[0].start_ms <= own.start_ms)) {
        group_apply(keeper, &grouping->foldings, first, shares, -1);
    }
}

static void push(struct keeper *keeper, size_t input, const struct tuples *in) {
    struct sessions *sessions = (struct sessions *)keeper;
    struct slice *keys = arena_allocate(keeper->arena, in->count * sizeof *keys);
    for (size_t i = 0; i < in->count; i++) {
        pack_columns(begin_key(keeper, TAG_KEPT), keeper_input(keeper, input), sessions->grouping.aggregate->keys,
                     in->items[i].fields);
        state_expect_prefix(keeper->state, buffer_slice(&keeper->key));
        keys[i] = slice_from(kept_copy(keeper, &keeper->key), 1);
    }
    for (size_t i = 0; i < in->count; i++) {
        take(sessions, &in->items[i], keys[i]);
    }
    for (; sessions->changed != NULL; sessions->changed = sessions->changed->next) {
        group_save(keeper, &sessions->grouping.foldings, sessions->changed);
    }
}

static void expect(struct keeper *keeper, int64_t end_ms, struct slice keys) {
    (void)end_ms;
    state_expect_prefix(keeper->state, buffer_slice(keys_prefix(keeper, keys)));
    if (((struct grouping *)keeper)->foldings.has_sides) {
        buffer_append_byte(begin_key(keeper, TAG_SIDE), TAG_KEPT);
        buffer_append(&keeper->key, keys);
        state_expect_prefix(keeper->state, buffer_slice(&keeper->key));
    }
}

static bool fire(struct keeper *keeper, int64_t end_ms, struct slice keys, const struct state_entry *timer) {
    (void)timer;
    struct grouping *grouping = (struct grouping *)keeper;
    struct session session = session_of(keeper, end_ms, keeper_get(keeper, key_of(keeper, keys, PART_BOUNDS, end_ms)));
    state_delete(keeper->state, buffer_slice(&keeper->key));
    struct group *group = group_create(keeper, &grouping->foldings, key_of(keeper, keys, PART_GROUP, session.serial));
    group_load(keeper, &grouping->foldings, group);
    grouping_give_window(grouping, group, keys, session.start_ms, end_ms);
    state_delete(keeper->state, group->item.key);
    group_delete_sides(keeper, &grouping->foldings, group);
    return true;
}

struct stage *session_stage_create(const struct step *step, struct state *state) {
    static const struct keeper_calls calls = {.push = push};
    struct keeper *keeper = grouping_create(sizeof(struct sessions), &calls, step, state);
    timers_follow_windows(keeper, window_clock_of(step));
    keeper->timers.expect = expect;
    keeper->timers.fire = fire;
    return &keeper->stage;
}

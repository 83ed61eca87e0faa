/* A join of rows that are near in time, or in one window. It only appends.
 *
 * State: (keys, side, time, serial) -> whether the row has matched, the watermark at its arrival, and the row; and a
 * timer for when no partner can come. Then it goes, and is given alone if the join's kind asks. An interval join gives
 * a pair when its second row comes, and a window join when the window closes.
 *
 * A row counts as gone for those that arrive after its time is up, whether or not its timer has fired. */
#include "query/stateful/operators.h"
#include "query/stateful/packing.h"
#include "query/stateful/pairing.h"
#include "query/stateful/timers.h"
#include "query/window.h"

struct waiting {
    size_t side;
    struct slice keys;
    int64_t time_ms;
    int64_t watermark_ms;
    bool can_match;
    bool has_matched;
    const struct datum *fields;
};

static bool is_of_windows(const struct keeper *keeper) {
    return join_of(keeper)->time == JOIN_WINDOW;
}

/* The earliest or the latest time of a row's partners. */
static int64_t reach_ms(const struct keeper *keeper, size_t side, int64_t time_ms, bool is_latest) {
    const struct join_step *join = join_of(keeper);
    if (is_of_windows(keeper)) {
        return time_ms;
    }
    int64_t distance = side == 0   ? -(is_latest ? join->least_ms : join->most_ms)
                       : is_latest ? join->most_ms
                                   : join->least_ms;
    return saturated_add(time_ms, distance);
}

/* The watermark at which a row goes. One whose time equals the watermark still finds its partners. */
static int64_t due_ms(const struct keeper *keeper, size_t side, int64_t time_ms) {
    return saturated_add(reach_ms(keeper, side, time_ms, true), 1);
}

static bool are_there_at_once(const struct keeper *keeper, const struct waiting *one, const struct waiting *other) {
    bool one_waits =
        one->watermark_ms <= other->watermark_ms && due_ms(keeper, one->side, one->time_ms) > other->watermark_ms;
    bool other_waits =
        other->watermark_ms <= one->watermark_ms && due_ms(keeper, other->side, other->time_ms) > one->watermark_ms;
    return is_of_windows(keeper) || one_waits || other_waits;
}

/* Gives the packed row. */
static struct slice read_value(struct keeper *keeper, struct slice value, struct waiting *waiting) {
    waiting->has_matched = unpack_byte(keeper, &value) != 0;
    waiting->watermark_ms = unpack_number(keeper, &value);
    return value;
}

static bool find_partners(struct keeper *keeper, const struct waiting *own, struct partners *partners) {
    size_t length = pairing_prefix(keeper, 1 - own->side, own->keys)->length;
    pack_ordered(&keeper->key, reach_ms(keeper, own->side, own->time_ms, false));
    struct slice after = kept_copy(keeper, &keeper->key);
    struct cursor cursor;
    cursor_open(&cursor, keeper, (struct state_range){.prefix = {after.bytes, length}, .after = after}, 16);
    for (const struct state_entry *entry; own->can_match && (entry = cursor_next(&cursor)) != NULL;) {
        struct slice rest = slice_from(entry->key, length);
        struct waiting other = {.side = 1 - own->side, .time_ms = unpack_time(keeper, &rest)};
        if (other.time_ms > reach_ms(keeper, own->side, own->time_ms, true)) {
            break;
        }
        struct slice row = read_value(keeper, entry->value, &other);
        enum match match =
            are_there_at_once(keeper, own, &other) ? pairing_test(keeper, own->side, own->fields, row) : MATCH_NO;
        if (match == MATCH_FAILED) {
            return false;
        }
        if (match == MATCH_YES) {
            partners_add(keeper, partners, entry);
        }
    }
    return true;
}

static void note_match(struct keeper *keeper, struct state_entry entry) {
    buffer_append(begin_value(keeper), entry.value);
    keeper->value.bytes[0] = 1;
    state_put(keeper->state, entry.key, buffer_slice(&keeper->value));
}

/* Gives the row's pairs. False if it was set aside. */
static bool pair_up(struct keeper *keeper, struct waiting *own, const struct tuple *cause) {
    const struct join_step *join = join_of(keeper);
    struct partners partners = {0};
    if (!find_partners(keeper, own, &partners)) {
        keeper_set_aside(keeper, own->side, cause, SETBACK_BAD, keeper_failure(keeper));
        return false;
    }
    for (const struct partner *partner = partners.first; partner != NULL; partner = partner->next) {
        struct waiting other = {0};
        struct slice row = read_value(keeper, partner->entry.value, &other);
        if (!other.has_matched) {
            note_match(keeper, partner->entry);
        }
        if (pairing_gives_pairs(join)) {
            pairing_give(keeper, own->side, own->fields,
                         unpack_row(keeper, keeper_input(keeper, 1 - own->side), row, 0), 1, cause);
        }
        own->has_matched = true;
    }
    return true;
}

static void keep(struct keeper *keeper, const struct waiting *own) {
    int64_t serial = keeper_next_serial(keeper);
    struct buffer *value = begin_value(keeper);
    buffer_append_byte(value, (char)own->has_matched);
    pack_number(value, own->watermark_ms);
    pack_row(value, keeper_input(keeper, own->side), own->fields);
    pack_ordered(pairing_prefix(keeper, own->side, own->keys), own->time_ms);
    pack_ordered(&keeper->key, serial);
    state_put(keeper->state, buffer_slice(&keeper->key), buffer_slice(value));

    /* A row whose time is up already waits for those that came before it, which may be pushed after it. */
    int64_t due = MAX(due_ms(keeper, own->side, own->time_ms), saturated_add(own->watermark_ms, 1));
    struct buffer *timer = begin_timer(keeper, is_of_windows(keeper) ? own->time_ms : MIN(due, INT64_MAX / 4));
    buffer_append_byte(timer, (char)own->side);
    pack_ordered(timer, serial);
    pack_ordered(timer, own->time_ms);
    buffer_append(timer, own->keys);
    timers_put(keeper, buffer_slice(timer), SLICE(""));
}

static void push(struct keeper *keeper, size_t side, const struct tuples *in) {
    const struct join_step *join = join_of(keeper);
    struct waiting *rows = arena_zeroed(keeper->arena, in->count, sizeof *rows);
    for (size_t i = 0; i < in->count; i++) {
        rows[i].side = side;
        rows[i].fields = in->items[i].fields;
        rows[i].watermark_ms =
            keeper->follows_clock ? keeper_now_ms(keeper) - 1 : keeper_closed_ms(keeper, in->items[i].watermark_ms);
        rows[i].keys = pairing_keys(keeper, side, rows[i].fields, &rows[i].can_match);
        if (rows[i].can_match && !is_of_windows(keeper)) {
            state_expect_prefix(keeper->state, buffer_slice(pairing_prefix(keeper, 1 - side, rows[i].keys)));
        }
    }
    for (size_t i = 0; i < in->count; i++) {
        const struct tuple *tuple = &in->items[i];
        round_aim_at(keeper->round, tuple);
        bool is_taken = is_of_windows(keeper)
                            ? timers_admit_window(keeper, side, tuple, join->time_columns[side], &rows[i].time_ms)
                            : keeper_time_of(keeper, side, tuple, join->time_columns[side], &rows[i].time_ms) &&
                                  pair_up(keeper, &rows[i], tuple);
        if (is_taken && (rows[i].can_match || pairing_gives_unmatched(join, side))) {
            keep(keeper, &rows[i]);
        }
    }
}

/* Fills what the timer knows of its row, and gives that row's key. */
static struct slice read_timer(struct keeper *keeper, struct slice rest, struct waiting *own) {
    own->side = unpack_byte(keeper, &rest) != 0;
    int64_t serial = unpack_ordered(keeper, &rest);
    own->time_ms = unpack_time(keeper, &rest);
    own->keys = rest;
    pack_ordered(pairing_prefix(keeper, own->side, own->keys), own->time_ms);
    pack_ordered(&keeper->key, serial);
    return kept_copy(keeper, &keeper->key);
}

static void expect(struct keeper *keeper, int64_t time_ms, struct slice rest) {
    (void)time_ms;
    struct waiting own = {0};
    state_expect(keeper->state, read_timer(keeper, rest, &own));
    if (is_of_windows(keeper) && own.side == 0) {
        state_expect_prefix(keeper->state, buffer_slice(pairing_prefix(keeper, 1, own.keys)));
    }
}

/* Of a window, the left rows fire first, and make all the pairs. */
static bool fire(struct keeper *keeper, int64_t time_ms, struct slice rest, const struct state_entry *timer) {
    (void)timer;
    const struct join_step *join = join_of(keeper);
    struct waiting own = {0};
    struct slice key = read_timer(keeper, rest, &own);
    struct slice row = read_value(keeper, keeper_get(keeper, key), &own);
    own.fields = unpack_row(keeper, keeper_input(keeper, own.side), row, 0);
    state_delete(keeper->state, key);
    struct tuple tuple = keeper_timed_tuple(own.fields);
    if (is_of_windows(keeper)) {
        keeper_note_closed(keeper, window_closing_ms(timers_zone(keeper), time_ms));
        pairing_keys(keeper, own.side, own.fields, &own.can_match);
        if (own.side == 0 && !pair_up(keeper, &own, &tuple)) {
            return true;
        }
    } else {
        keeper_note_closed(keeper, MIN(own.time_ms, time_ms));
    }
    if (own.has_matched ? join->kind == JOIN_SEMI && own.side == 0 : pairing_gives_unmatched(join, own.side)) {
        pairing_give(keeper, own.side, own.fields, NULL, 1, NULL);
    } else if (!own.has_matched && !is_of_windows(keeper) && !keeper->follows_clock && own.time_ms < own.watermark_ms) {
        /* Its partners may have gone before it came. */
        timers_refuse_late(keeper, own.side, &tuple);
    }
    return true;
}

struct stage *interval_join_stage_create(const struct step *step, struct state *state) {
    static const struct keeper_calls calls = {.push = push};
    struct keeper *keeper = keeper_create(sizeof *keeper, &calls, step, state);
    const struct join_step *join = &step->join;
    if (join->time == JOIN_WINDOW) {
        timers_follow_windows(keeper, step->inputs[0]->columns[join->time_columns[0]].clock);
    } else {
        keeper->follows_clock = step->inputs[0]->columns[join->time_columns[0]].role == TIME_PROCESSING;
        keeper->lag_ms = keeper->follows_clock ? 0 : saturated_add(MAX(0, MAX(-join->least_ms, join->most_ms)), 1);
    }
    keeper->timers.expect = expect;
    keeper->timers.fire = fire;
    return &keeper->stage;
}

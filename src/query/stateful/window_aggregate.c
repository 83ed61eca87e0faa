/* GROUP BY over TUMBLE, HOP and CUMULATE.
 *
 * A row changes one group, whatever the number of its windows: the pane of the rows that have the same keys and the
 * same first and last open window. A pane is the timer of its first window. A TUMBLE's is then the result. Otherwise it
 * joins the keys' running group, which is given at each step. A HOP also holds its panes by their last windows, to take
 * them out of the running group in the end. */
#include "query/stateful/grouping.h"
#include "query/stateful/operators.h"
#include "query/stateful/packing.h"
#include "query/stateful/timers.h"
#include "query/window.h"

/* What happens at the end of a window, in this order. In a timer's key it is followed by a bound and the keys. */
enum phase {
    PHASE_PANE,  /* The bound is the end of its last window, or the start of its only one. */
    PHASE_MINUS, /* A row is taken back after its pane joined the running group. A serial follows the keys. */
    PHASE_GIVE,
    PHASE_SWEEP, /* The side rows of all the panes go. */
};

enum {
    HELD_WINDOWS = 32
};

/* The panes that start in one window. */
struct held_window {
    struct hold hold;
    int64_t end_ms;
    bool is_in_use;
};

struct windows {
    struct grouping grouping;
    const struct window_spec *spec;
    bool is_running; /* A HOP or a CUMULATE. */
    bool is_hop;
    bool goes_by_seconds; /* Rows whose times share a second have the same windows. */

    /* Rows come in runs of the same second and the same window, and zones are slow to ask. */
    int64_t known_second;
    int64_t known_offset_ms;
    int64_t known_end_ms;
    int64_t known_closing_ms;

    /* The last takes all the windows for which there was no room, and has the least of their ends. */
    struct held_window held[HELD_WINDOWS + 1];
    struct held_window *last_held;
};

static struct buffer *begin_phase(struct keeper *keeper, int64_t end_ms, enum phase phase, int64_t bound_ms) {
    struct buffer *key = begin_timer(keeper, end_ms);
    buffer_append_byte(key, (char)phase);
    pack_ordered(key, bound_ms);
    return key;
}

static void ensure_timer(struct keeper *keeper, int64_t end_ms, enum phase phase, struct slice keys) {
    buffer_append(begin_phase(keeper, end_ms, phase, 0), keys);
    timers_put(keeper, buffer_slice(&keeper->key), SLICE(""));
}

static int64_t reading_of(struct windows *windows, int64_t time_ms) {
    int64_t second = datum_of_epoch_ms(time_ms).time.seconds;
    if (second != windows->known_second) {
        windows->known_second = second;
        windows->known_offset_ms = window_reading(timers_zone(&windows->grouping.keeper), time_ms) - time_ms;
    }
    return time_ms + windows->known_offset_ms;
}

static int64_t closing_of(struct windows *windows, int64_t end_ms) {
    if (end_ms != windows->known_end_ms) {
        windows->known_end_ms = end_ms;
        windows->known_closing_ms = window_closing_ms(timers_zone(&windows->grouping.keeper), end_ms);
    }
    return windows->known_closing_ms;
}

struct placing {
    int64_t end_ms;
    int64_t bound_ms;
    bool has_missed_some;
};

/* False if the row is in no window, or was set aside. */
APART static bool place(struct windows *windows, const struct tuple *tuple, struct placing *placing) {
    struct keeper *keeper = &windows->grouping.keeper;
    const struct aggregate_step *aggregate = windows->grouping.aggregate;
    if (aggregate->is_windowed_already) {
        return timers_admit_window(keeper, 0, tuple, aggregate->end_column, &placing->end_ms) &&
               keeper_time_of(keeper, 0, tuple, aggregate->start_column, &placing->bound_ms);
    }
    int64_t time_ms = 0;
    if (!keeper_time_of(keeper, 0, tuple, windows->spec->time_column, &time_ms)) {
        return false;
    }
    /* By processing time no row is late: if the clock was set back, it joins the first window still to be given. */
    int64_t closed_ms = keeper_closed_ms(keeper, keeper->follows_clock ? WATERMARK_NONE : tuple->watermark_ms);
    time_ms = keeper->follows_clock ? MAX(time_ms, closed_ms + 1) : time_ms;
    struct window_ends ends = window_ends_of(windows->spec, reading_of(windows, time_ms));
    if (ends.first_end_ms > ends.last_end_ms) {
        return false;
    }
    placing->has_missed_some = closing_of(windows, ends.first_end_ms) <= closed_ms;
    ends = placing->has_missed_some ? window_ends_open(ends, timers_zone(keeper), closed_ms) : ends;
    if (ends.first_end_ms > ends.last_end_ms) {
        timers_refuse_late(keeper, 0, tuple);
        return false;
    }
    placing->end_ms = ends.first_end_ms;
    placing->bound_ms = windows->is_running ? ends.last_end_ms : ends.last_end_ms - windows->spec->size_ms;
    return true;
}

static struct hold *hold_for(struct windows *windows, int64_t end_ms) {
    struct held_window *others = &windows->held[HELD_WINDOWS];
    if (windows->last_held != NULL && windows->last_held->end_ms == end_ms) {
        return &windows->last_held->hold;
    }
    struct held_window *unused = NULL;
    for (struct held_window *held = windows->held; held < others; held++) {
        if (held->is_in_use && held->end_ms == end_ms) {
            return &(windows->last_held = held)->hold;
        }
        unused = unused == NULL && !held->is_in_use ? held : unused;
    }
    struct held_window *chosen = unused != NULL && !others->is_in_use ? unused : others;
    chosen->end_ms = chosen->is_in_use ? MIN(chosen->end_ms, end_ms) : end_ms;
    chosen->is_in_use = true;
    return &chosen->hold;
}

/* What a row can take over from those before it. */
struct forerunner {
    bool is_in_pane;     /* The row just before has no keys, and went into a pane: */
    struct placing pane; /* this one. */

    struct placing placing; /* Of the rows of this second, while their watermark is below `closing_ms`. */
    int64_t second;
    int64_t closing_ms;
};

static bool place_after(struct windows *windows, const struct tuple *tuple, struct forerunner *last) {
    const struct datum *time = tuple->fields + (windows->goes_by_seconds ? windows->spec->time_column : 0);
    if (tuple->watermark_ms < last->closing_ms && !time->is_null && time->time.seconds == last->second) {
        return true;
    }
    last->closing_ms = WATERMARK_NONE;
    if (!place(windows, tuple, &last->placing)) {
        return false;
    }
    if (windows->goes_by_seconds && !last->placing.has_missed_some) {
        last->second = time->time.seconds;
        last->closing_ms = closing_of(windows, last->placing.end_ms);
    }
    return true;
}

/* A minus that has missed some of its windows is taken from the running group later, and from no pane. */
static bool is_deferred_minus(const struct tuple *tuple, const struct placing *placing) {
    return tuple->sign < 0 && placing->has_missed_some;
}

APART static void announce_anew(struct windows *windows, const struct tuple *tuple, struct share *shares,
                                struct forerunner *last, struct entrant *entrant) {
    struct grouping *grouping = &windows->grouping;
    struct keeper *keeper = &grouping->keeper;
    struct placing placing = last->placing;
    bool is_deferred = is_deferred_minus(tuple, &placing);
    last->is_in_pane = !is_deferred && grouping->aggregate->keys.count == 0;
    last->pane = placing;
    int64_t serial = is_deferred ? keeper_next_serial(keeper) : 0;
    struct buffer *key = begin_phase(keeper, placing.end_ms, is_deferred ? PHASE_MINUS : PHASE_PANE, placing.bound_ms);
    pack_columns(key, keeper_input(keeper, 0), grouping->aggregate->keys, tuple->fields);
    if (is_deferred) {
        *entrant = (struct entrant){0};
        pack_ordered(key, serial);
        timers_put(keeper, buffer_slice(key), packed_row(keeper, keeper_input(keeper, 0), tuple->fields));
        return;
    }
    hold_expect(entrant, hold_for(windows, placing.end_ms), keeper, buffer_slice(key), shares);
}

static void announce(struct windows *windows, const struct tuple *tuple, struct share *shares, struct forerunner *last,
                     struct entrant *entrant) {
    struct grouping *grouping = &windows->grouping;
    if (!place_after(windows, tuple, last) || !grouping_finish_shares(grouping, tuple, shares)) {
        *entrant = (struct entrant){0};
        last->is_in_pane = false;
    } else if (last->is_in_pane && !is_deferred_minus(tuple, &last->placing) &&
               last->pane.end_ms == last->placing.end_ms && last->pane.bound_ms == last->placing.bound_ms) {
        hold_expect_again(entrant, shares);
    } else {
        announce_anew(windows, tuple, shares, last, entrant);
    }
}

static void save_pane(struct windows *windows, struct group *pane) {
    struct keeper *keeper = &windows->grouping.keeper;
    bool is_new = !pane->is_stored && pane->row_count > 0;
    group_save(keeper, &windows->grouping.foldings, pane);
    if (!is_new) {
        return;
    }
    timers_note(&keeper->timers, pane->item.key);
    struct slice rest = slice_from(pane->item.key, 1);
    int64_t end_ms = unpack_ordered(keeper, &rest);
    if (windows->is_running) {
        ensure_timer(keeper, end_ms, PHASE_GIVE, slice_from(rest, 1 + ORDERED_SIZE));
    } else if (windows->grouping.foldings.has_sides) {
        ensure_timer(keeper, end_ms, PHASE_SWEEP, SLICE(""));
    }
}

static void save_held(struct windows *windows, struct held_window *held, bool needs_values) {
    struct keeper *keeper = &windows->grouping.keeper;
    size_t count = 0;
    struct group **panes = hold_changed_groups(&held->hold, keeper, &count);
    for (size_t i = 0; i < count; i++) {
        save_pane(windows, panes[i]);
    }
    if (needs_values) {
        hold_save_values(&held->hold, keeper);
    }
    hold_release(&held->hold);
    held->is_in_use = false;
    windows->last_held = NULL;
}

/* Saves the panes that are due by then. Those of a TUMBLE that event time has closed take no further row, even after a
 * restart, so their values are dropped. */
static void save_until(struct keeper *keeper, int64_t until_ms) {
    struct windows *windows = (struct windows *)keeper;
    bool is_final = !windows->is_running && !keeper->follows_clock && until_ms != WATERMARK_END;
    keeper->stage.held_bytes = 0;
    for (size_t i = 0; i <= HELD_WINDOWS; i++) {
        struct held_window *held = &windows->held[i];
        if (held->is_in_use && closing_of(windows, held->end_ms) <= until_ms) {
            save_held(windows, held, !is_final || i == HELD_WINDOWS);
        }
        keeper->stage.held_bytes += hold_bytes(&held->hold);
    }
}

static void push(struct keeper *keeper, size_t input, const struct tuples *in) {
    (void)input;
    struct windows *windows = (struct windows *)keeper;
    struct entrant *entrants = arena_allocate(keeper->arena, in->count * sizeof *entrants);
    struct forerunner last = {.closing_ms = WATERMARK_NONE};
    const struct tuple *rows = in->items;
    struct share *shares = group_begin_shares(keeper, &windows->grouping.foldings, rows, in->count);
    for (size_t i = 0, count = in->count; i < count; i++, shares += windows->grouping.foldings.count) {
        announce(windows, &rows[i], shares, &last, &entrants[i]);
    }
    grouping_enter(&windows->grouping, entrants, in->count);
    for (size_t i = 0, count = in->count; i < count; i++) {
        if (entrants[i].group != NULL) {
            group_load(keeper, &windows->grouping.foldings, entrants[i].group);
            grouping_admit(&windows->grouping, entrants[i], &rows[i]);
        }
    }
    if (keeper_may_hold(keeper)) {
        grouping_carry(&windows->grouping);
    }
    save_until(keeper, keeper_may_hold(keeper) ? WATERMARK_NONE : WATERMARK_END);
}

static struct group *load(struct windows *windows, const struct buffer *key) {
    struct group *group = group_create(&windows->grouping.keeper, &windows->grouping.foldings, buffer_slice(key));
    group_load(&windows->grouping.keeper, &windows->grouping.foldings, group);
    return group;
}

static struct buffer *running_key(struct keeper *keeper, struct slice keys) {
    buffer_append(begin_key(keeper, TAG_RUNNING), keys);
    return &keeper->key;
}

static struct buffer *held_prefix(struct keeper *keeper, struct slice keys) {
    buffer_append(begin_key(keeper, TAG_KEPT), keys);
    return &keeper->key;
}

/* The running group, and for a HOP the held pane. Gives their number. */
static size_t load_targets(struct windows *windows, struct slice keys, int64_t last_end_ms, struct group *targets[2]) {
    struct keeper *keeper = &windows->grouping.keeper;
    targets[0] = load(windows, running_key(keeper, keys));
    if (!windows->is_hop) {
        return 1;
    }
    pack_ordered(held_prefix(keeper, keys), last_end_ms);
    targets[1] = load(windows, &keeper->key);
    return 2;
}

/* The totals go with the first page of side rows, so that the targets have rows and are stored. The mark says so. */
static bool join_running(struct windows *windows, struct group *pane, struct slice keys, int64_t last_end_ms) {
    struct keeper *keeper = &windows->grouping.keeper;
    const struct foldings *foldings = &windows->grouping.foldings;
    struct group *targets[2];
    size_t count = load_targets(windows, keys, last_end_ms, targets);
    bool is_done = group_move_sides(keeper, foldings, pane->item.key, 1, targets, count);
    for (size_t i = 0; i < count; i++) {
        if (pane->mark == 0) {
            group_merge_totals(foldings, targets[i], pane);
        }
        group_save(keeper, foldings, targets[i]);
    }
    if (!is_done) {
        pane->mark = 1;
        group_save(keeper, foldings, pane);
    }
    return is_done;
}

static void take_back(struct windows *windows, struct slice keys, int64_t last_end_ms, struct slice packed) {
    struct keeper *keeper = &windows->grouping.keeper;
    const struct foldings *foldings = &windows->grouping.foldings;
    const struct share *shares = group_shares(keeper, foldings, unpack_row(keeper, keeper_input(keeper, 0), packed, 0));
    struct group *targets[2];
    size_t count = load_targets(windows, keys, last_end_ms, targets);
    if (shares == NULL || targets[count - 1]->row_count == 0) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        group_apply(keeper, foldings, targets[i], shares, -1);
        group_save(keeper, foldings, targets[i]);
    }
}

/* A window may have more side rows than one checkpoint can delete. So this may take several calls, between which the
 * timer's value is the last key that went. `owner` is the start of their groups' keys. */
static bool sweep_sides(struct keeper *keeper, struct slice owner, const struct state_entry *timer) {
    buffer_append(begin_key(keeper, TAG_SIDE), owner);
    struct state_range range = {.prefix = kept_copy(keeper, &keeper->key)};
    range.after = timer->value.length > 0 ? timer->value : (struct slice){0};
    struct cursor cursor;
    cursor_open(&cursor, keeper, range, CURSOR_PAGE_SIZE);
    for (const struct state_entry *entry; (entry = cursor_next(&cursor)) != NULL;) {
        struct slice key = arena_copy(keeper->arena, entry->key);
        state_delete(keeper->state, key);
        if (!timers_may_go_on(keeper)) {
            state_put(keeper->state, timer->key, key);
            return false;
        }
    }
    return true;
}

static bool give_cumulated(struct windows *windows, int64_t end_ms, struct slice keys,
                           const struct state_entry *timer) {
    struct keeper *keeper = &windows->grouping.keeper;
    struct group *running = load(windows, running_key(keeper, keys));
    int64_t start_ms = window_start_ms(windows->spec, end_ms);
    if (timer->value.length == 0) {
        grouping_give_window(&windows->grouping, running, keys, start_ms, end_ms);
    }
    if (running->row_count > 0 && end_ms < start_ms + windows->spec->size_ms) {
        ensure_timer(keeper, end_ms + windows->spec->step_ms, PHASE_GIVE, keys);
    } else if (running->is_stored) {
        if (windows->grouping.foldings.has_sides && !sweep_sides(keeper, running->item.key, timer)) {
            return false;
        }
        state_delete(keeper->state, running->item.key);
    }
    return true;
}

static void open_held_after(struct cursor *cursor, struct keeper *keeper, struct slice prefix, int64_t end_ms,
                            size_t page) {
    pack_ordered(begin_key_with(keeper, prefix), end_ms);
    cursor_open(cursor, keeper, (struct state_range){.prefix = prefix, .after = kept_copy(keeper, &keeper->key)}, page);
}

/* Sets the running group's totals to those of the held panes that outlast `end_ms`. */
static void add_up_held(struct windows *windows, struct group *running, struct slice prefix, int64_t end_ms) {
    struct keeper *keeper = &windows->grouping.keeper;
    const struct foldings *foldings = &windows->grouping.foldings;
    struct cursor cursor;
    open_held_after(&cursor, keeper, prefix, end_ms, 16);
    struct group *held = group_create(keeper, foldings, prefix);
    group_clear_totals(foldings, running);
    for (const struct state_entry *entry; (entry = cursor_next(&cursor)) != NULL;) {
        group_decode(keeper, foldings, held, entry->value);
        group_merge_totals(foldings, running, held);
    }
}

/* The pane whose last window this is then leaves, which may take several calls. The timer's value says that it is. */
static bool give_hop(struct windows *windows, int64_t end_ms, struct slice keys, const struct state_entry *timer) {
    struct keeper *keeper = &windows->grouping.keeper;
    const struct foldings *foldings = &windows->grouping.foldings;
    struct group *running = load(windows, running_key(keeper, keys));
    if (timer->value.length == 0) {
        grouping_give_window(&windows->grouping, running, keys, end_ms - windows->spec->size_ms, end_ms);
    }
    struct slice prefix = kept_copy(keeper, held_prefix(keeper, keys));
    pack_ordered(&keeper->key, end_ms);
    struct group *leaving = load(windows, &keeper->key);
    if (leaving->is_stored) {
        if (!group_move_sides(keeper, foldings, leaving->item.key, -1, &running, 1)) {
            group_save(keeper, foldings, running);
            state_put(keeper->state, timer->key, SLICE("1"));
            return false;
        }
        state_delete(keeper->state, leaving->item.key);
        if (!group_subtract_totals(foldings, running, leaving)) {
            add_up_held(windows, running, prefix, end_ms);
        }
        group_save(keeper, foldings, running);
    }
    if (running->row_count > 0) {
        struct cursor cursor;
        open_held_after(&cursor, keeper, prefix, end_ms, 1);
        if (cursor_next(&cursor) == NULL) { /* Rows that no pane will take out would give windows for ever. */
            keeper_note_damage(keeper);
        }
        ensure_timer(keeper, end_ms + windows->spec->step_ms, PHASE_GIVE, keys);
    }
    return true;
}

static void expect(struct keeper *keeper, int64_t end_ms, struct slice rest) {
    struct windows *windows = (struct windows *)keeper;
    struct slice keys = slice_from(rest, 1 + ORDERED_SIZE);
    if (!windows->is_running || rest.length == 0 || rest.bytes[0] == PHASE_MINUS) {
        return;
    }
    state_expect(keeper->state, buffer_slice(running_key(keeper, keys)));
    if (windows->is_hop) {
        state_expect_prefix(keeper->state, buffer_slice(held_prefix(keeper, keys)));
    }
    if (windows->grouping.foldings.has_sides && rest.bytes[0] == PHASE_PANE) {
        buffer_append_byte(begin_key(keeper, TAG_SIDE), TAG_TIMER);
        pack_ordered(&keeper->key, end_ms);
        buffer_append(&keeper->key, rest);
        state_expect_prefix(keeper->state, buffer_slice(&keeper->key));
    }
}

static bool fire_pane(struct windows *windows, int64_t end_ms, int64_t bound_ms, struct slice keys,
                      const struct state_entry *timer) {
    struct grouping *grouping = &windows->grouping;
    struct group *pane = group_create(&grouping->keeper, &grouping->foldings, timer->key);
    group_decode(&grouping->keeper, &grouping->foldings, pane, timer->value);
    if (windows->is_running) {
        return join_running(windows, pane, keys, bound_ms);
    }
    grouping_give_window(grouping, pane, keys, bound_ms, end_ms);
    return true;
}

static bool fire(struct keeper *keeper, int64_t end_ms, struct slice rest, const struct state_entry *timer) {
    struct windows *windows = (struct windows *)keeper;
    enum phase phase = unpack_byte(keeper, &rest);
    int64_t bound_ms = unpack_time(keeper, &rest);
    if (phase == PHASE_PANE) {
        return fire_pane(windows, end_ms, bound_ms, rest, timer);
    }
    if (phase == PHASE_GIVE && windows->is_hop) {
        return give_hop(windows, end_ms, rest, timer);
    }
    if (phase == PHASE_GIVE && windows->is_running) {
        return give_cumulated(windows, end_ms, rest, timer);
    }
    if (phase == PHASE_SWEEP) {
        return sweep_sides(keeper, (struct slice){timer->key.bytes, 1 + ORDERED_SIZE}, timer);
    }
    if (phase == PHASE_MINUS && windows->is_running && rest.length >= ORDERED_SIZE) {
        take_back(windows, (struct slice){rest.bytes, rest.length - ORDERED_SIZE}, bound_ms, timer->value);
    } else {
        keeper_note_damage(keeper);
    }
    return true;
}

static void destroy(struct keeper *keeper) {
    for (size_t i = 0; i <= HELD_WINDOWS; i++) {
        hold_release(&((struct windows *)keeper)->held[i].hold);
    }
}

struct stage *window_aggregate_stage_create(const struct step *step, struct state *state) {
    static const struct keeper_calls calls = {.push = push, .prepare = save_until, .destroy = destroy};
    struct windows *windows = grouping_create(sizeof *windows, &calls, step, state);
    struct keeper *keeper = &windows->grouping.keeper;
    windows->spec = &step->aggregate.window;
    windows->is_running = !step->aggregate.is_windowed_already && windows->spec->kind != WINDOW_TUMBLE;
    windows->is_hop = windows->is_running && windows->spec->kind == WINDOW_HOP;
    windows->known_second = INT64_MIN;
    windows->known_end_ms = INT64_MIN;
    timers_follow_windows(keeper, window_clock_of(step));
    windows->goes_by_seconds =
        !step->aggregate.is_windowed_already && !keeper->follows_clock && window_has_whole_seconds(windows->spec);
    keeper->timers.expect = expect;
    keeper->timers.fire = fire;
    return &keeper->stage;
}

/* A join of two streams that keeps its rows: inner, outer, semi or anti.
 *
 * State: (keys, side, the row's identity) -> its copies, how many rows of the other side it matches, and the row unless
 * the identity is all of it. The matches are counted only on a side whose rows are also given alone. */
#include "query/stateful/operators.h"
#include "query/stateful/packing.h"
#include "query/stateful/pairing.h"

struct kept {
    int64_t copies;
    int64_t matches;
    struct slice row;
};

struct arrival {
    size_t side;
    struct slice key;
    struct slice others; /* The prefix of the rows that it may match; or no value. */
    size_t prefix_length;
    const struct tuple *cause;
};

static bool counts_matches(const struct join_step *join, size_t side) {
    return pairing_gives_unmatched(join, side) || (join->kind == JOIN_SEMI && side == 0);
}

static bool stands_alone(const struct join_step *join, size_t side, int64_t matches) {
    return counts_matches(join, side) && (matches > 0) == (join->kind == JOIN_SEMI);
}

static struct kept kept_of(struct keeper *keeper, size_t side, struct state_entry entry, size_t prefix_length) {
    struct kept kept = {.copies = unpack_count(keeper, &entry.value)};
    kept.matches = unpack_count(keeper, &entry.value);
    kept.row = has_identity(keeper_input(keeper, side)) ? entry.value : slice_from(entry.key, prefix_length);
    return kept;
}

static void write_kept(struct keeper *keeper, size_t side, struct slice key, struct kept kept) {
    struct buffer *value = begin_value(keeper);
    pack_number(value, kept.copies);
    pack_number(value, counts_matches(join_of(keeper), side) ? kept.matches : 0);
    if (has_identity(keeper_input(keeper, side))) {
        buffer_append(value, kept.row);
    }
    state_put(keeper->state, key, buffer_slice(value));
}

/* A minus never fails: the condition worked for each pair when the later of its rows came. */
static bool find_partners(struct keeper *keeper, const struct arrival *arrival, const struct datum *fields,
                          int32_t sign, struct partners *partners) {
    if (arrival->others.bytes == NULL) {
        return true;
    }
    struct cursor cursor;
    cursor_open(&cursor, keeper, (struct state_range){.prefix = arrival->others}, 16);
    for (const struct state_entry *entry; (entry = cursor_next(&cursor)) != NULL;) {
        struct kept other = kept_of(keeper, 1 - arrival->side, *entry, arrival->prefix_length);
        enum match match = pairing_test(keeper, arrival->side, fields, other.row);
        if (match == MATCH_FAILED && sign > 0) {
            return false;
        }
        if (match == MATCH_YES) {
            partners_add(keeper, partners, entry);
        }
    }
    return true;
}

/* Gives the copies of the partner. What goes is given before what comes. */
static int64_t meet(struct keeper *keeper, const struct arrival *arrival, const struct datum *fields, int32_t sign,
                    struct state_entry partner) {
    const struct join_step *join = join_of(keeper);
    size_t side = 1 - arrival->side;
    struct kept other = kept_of(keeper, side, partner, arrival->prefix_length);
    bool stood_alone = stands_alone(join, side, other.matches);
    if (counts_matches(join, side)) {
        other.matches = MAX(0, other.matches + sign);
        write_kept(keeper, side, partner.key, other);
    }
    int32_t change = stands_alone(join, side, other.matches) - stood_alone;
    if (change == 0 && !pairing_gives_pairs(join)) {
        return other.copies;
    }
    const struct datum *row = unpack_row(keeper, keeper_input(keeper, side), other.row, 0);
    for (int64_t i = 0; i < other.copies && !keeper->has_failed; i++) {
        if (change < 0) {
            pairing_give(keeper, side, row, NULL, -1, arrival->cause);
        }
        if (pairing_gives_pairs(join)) {
            pairing_give(keeper, side, row, fields, sign, arrival->cause);
        }
        if (change > 0) {
            pairing_give(keeper, side, row, NULL, 1, arrival->cause);
        }
    }
    return other.copies;
}

/* Adds or removes one copy of a row, and brings `kept` up to date. False if the condition failed. */
static bool change(struct keeper *keeper, const struct arrival *arrival, const struct datum *fields, int32_t sign,
                   struct kept *kept) {
    struct partners partners = {0};
    if (!find_partners(keeper, arrival, fields, sign, &partners)) {
        return false;
    }
    int64_t matches = 0;
    for (const struct partner *partner = partners.first; partner != NULL; partner = partner->next) {
        matches += meet(keeper, arrival, fields, sign, partner->entry);
    }
    /* All copies of a row stand in one way, even if its partners have expired. */
    kept->matches = kept->copies > 0 ? kept->matches : matches;
    kept->copies += sign;
    if (stands_alone(join_of(keeper), arrival->side, kept->matches)) {
        pairing_give(keeper, arrival->side, fields, NULL, sign, arrival->cause);
    }
    return true;
}

static void take(struct keeper *keeper, const struct arrival *arrival) {
    const struct tuple *tuple = arrival->cause;
    const struct step *input = keeper_input(keeper, arrival->side);
    struct state_entry entry = {arrival->key, arena_copy(keeper->arena, keeper_get(keeper, arrival->key))};
    struct kept kept =
        entry.value.bytes != NULL ? kept_of(keeper, arrival->side, entry, arrival->prefix_length) : (struct kept){0};
    /* What is taken back is the row as it was given, and a plus replaces a row with its unique key. */
    if (kept.copies > 0 && (tuple->sign < 0 || has_identity(input))) {
        change(keeper, arrival, unpack_row(keeper, input, kept.row, 0), -1, &kept);
    }
    if (tuple->sign > 0 && !change(keeper, arrival, tuple->fields, 1, &kept)) {
        keeper_set_aside(keeper, arrival->side, tuple, SETBACK_BAD, keeper_failure(keeper));
    }
    if (kept.copies > 0) {
        kept.row = has_identity(input) ? arena_copy(keeper->arena, packed_row(keeper, input, tuple->fields)) : kept.row;
        write_kept(keeper, arrival->side, arrival->key, kept);
        keeper_renew(keeper, arrival->key);
    } else if (entry.value.bytes != NULL) {
        state_delete(keeper->state, arrival->key);
        keeper_end_life(keeper, arrival->key);
    }
}

/* A row that can match nothing is kept only if it is given and may be taken back. Otherwise it gets no key. */
static struct arrival announce(struct keeper *keeper, size_t side, const struct tuple *tuple) {
    const struct step *input = keeper_input(keeper, side);
    struct arrival arrival = {.side = side, .cause = tuple};
    bool can_match = false;
    struct slice keys = pairing_keys(keeper, side, tuple->fields, &can_match);
    if (can_match) {
        arrival.others = kept_copy(keeper, pairing_prefix(keeper, 1 - side, keys));
        state_expect_prefix(keeper->state, arrival.others);
    } else if (input->changes == CHANGES_APPEND || !pairing_gives_unmatched(join_of(keeper), side)) {
        return arrival;
    }
    arrival.prefix_length = pairing_prefix(keeper, side, keys)->length;
    pack_identity(&keeper->key, input, tuple->fields);
    arrival.key = kept_copy(keeper, &keeper->key);
    state_expect(keeper->state, arrival.key);
    keeper_expect_renewal(keeper, arrival.key);
    return arrival;
}

static void push(struct keeper *keeper, size_t side, const struct tuples *in) {
    struct arrival *arrivals = arena_allocate(keeper->arena, in->count * sizeof *arrivals);
    for (size_t i = 0; i < in->count; i++) {
        arrivals[i] = announce(keeper, side, &in->items[i]);
    }
    size_t start = keeper->out->count;
    for (size_t i = 0; i < in->count; i++) {
        if (arrivals[i].key.bytes != NULL) {
            round_aim_at(keeper->round, &in->items[i]);
            take(keeper, &arrivals[i]);
        } else if (pairing_gives_unmatched(join_of(keeper), side)) {
            pairing_give(keeper, side, in->items[i].fields, NULL, 1, &in->items[i]);
        }
    }
    keeper_cancel_pairs(keeper, start);
}

struct stage *join_stage_create(const struct step *step, struct state *state) {
    static const struct keeper_calls calls = {.push = push};
    return keeper_create(sizeof(struct keeper), &calls, step, state);
}

/* Changing a group. shares.c gives what a row brings, group_stored.c reads and writes it, and group_results.c gives its
 * values. */
#include "query/stateful/group.h"

#include "expr/exact.h"
#include "query/stateful/hold.h"
#include "query/stateful/packing.h"

static enum side_rows side_of(const struct folding *folding, bool retracts) {
    switch (folding->fold) {
    case FOLD_MIN:
    case FOLD_MAX:
    case FOLD_SINGLE_VALUE:
        return retracts ? SIDE_COUNTED : SIDE_NONE;
    case FOLD_FIRST_VALUE:
    case FOLD_LAST_VALUE:
        return retracts ? SIDE_LISTED : SIDE_NONE;
    case FOLD_LISTAGG:
    case FOLD_ARRAY_AGG:
    case FOLD_JSON_ARRAYAGG:
        return folding->is_distinct ? SIDE_COUNTED : SIDE_LISTED;
    case FOLD_JSON_OBJECTAGG:
    case FOLD_COLLECT:
    case FOLD_PERCENTILE:
        return SIDE_COUNTED;
    default:
        return folding->is_distinct ? SIDE_COUNTED : SIDE_NONE;
    }
}

bool fold_needs_no_check(enum fold fold) {
    return !fold_squares(fold) && fold < FOLD_JSON_OBJECTAGG;
}

static struct folding folding_of(const struct aggregate_call *call, size_t index, bool retracts) {
    enum fold fold = aggregate_fold(call->function);
    struct folding folding = {.call = call, .index = index, .fold = fold, .skips_nulls = aggregate_skips_nulls(call)};
    if (call->argument_count > 0) {
        folding.type = &call->arguments[0]->type;
        folding.value_count = fold == FOLD_COUNT ? call->argument_count : fold == FOLD_JSON_OBJECTAGG ? 2 : 1;
        folding.is_real = folding.type->kind == TYPE_FLOAT || folding.type->kind == TYPE_DOUBLE;
        folding.is_distinct = (call->is_distinct && !fold_picks(fold)) || fold == FOLD_COUNT_DISTINCT;
    }
    folding.side = side_of(&folding, retracts);
    folding.holds_values = folding.is_distinct && !retracts && fold <= FOLD_STDDEV_SAMP;
    folding.only_counts = fold == FOLD_COUNT && folding.side == SIDE_NONE;
    folding.has_queue = folding.side == SIDE_LISTED && fold_picks(fold);
    bool takes_column = folding.value_count == 1 && call->arguments[0]->kind == EXPR_COLUMN && folding.skips_nulls;
    folding.is_plain = call->filter == NULL && (takes_column || folding.value_count == 0) && fold_needs_no_check(fold);
    folding.column = takes_column ? call->arguments[0]->column : 0;
    return folding;
}

static bool is_exact_sum(const struct folding *folding) {
    return (folding->fold == FOLD_SUM || folding->fold == FOLD_SUM0) && !folding->is_real;
}

struct foldings foldings_of(struct keeper *keeper, const struct aggregate_call *calls, size_t count, bool retracts) {
    struct foldings foldings = {.count = count, .retracts = retracts, .are_plain = true};
    foldings.items = arena_zeroed(&keeper->own, count, sizeof *foldings.items);
    for (size_t i = 0; i < count; i++) {
        foldings.items[i] = folding_of(&calls[i], i, retracts);
        enum fold fold = foldings.items[i].fold;
        foldings.are_plain &= foldings.items[i].is_plain;
        foldings.has_sides |= foldings.items[i].side != SIDE_NONE;
        foldings.may_refuse |= !retracts && is_exact_sum(&foldings.items[i]);
        foldings.needs_serials |= fold >= FOLD_FIRST_VALUE && fold <= FOLD_JSON_ARRAYAGG && fold != FOLD_SINGLE_VALUE;
    }
    return foldings;
}

static int128 exact_of(const struct folding *folding, const struct datum *value) {
    return folding->type->kind == TYPE_DECIMAL ? value->unscaled : value->integer;
}

bool folding_square(const struct folding *folding, const struct datum *value, int128 *square) {
    if (folding->type->kind != TYPE_DECIMAL) {
        *square = (int128)value->integer * value->integer;
        return true;
    }
    struct exact number = {value->unscaled, folding->type->scale};
    struct type type = type_decimal(TYPE_MOST_DIGITS, SQUARE_SCALE);
    return exact_multiply(number, number, &type, square);
}

static struct slice side_key(struct keeper *keeper, const struct group *group, const struct folding *folding,
                             struct slice packed) {
    buffer_append(begin_side_key(keeper, group, folding->index, false), packed);
    return buffer_slice(&keeper->key);
}

void group_expect(struct keeper *keeper, const struct foldings *foldings, const struct group *group,
                  const struct share *shares) {
    for (size_t i = 0; foldings->has_sides && i < foldings->count; i++) {
        const struct folding *folding = &foldings->items[i];
        if (shares[i].weight != 0 && folding->side == SIDE_COUNTED && shares[i].held == NULL) {
            state_expect(keeper->state, side_key(keeper, group, folding, shares[i].packed));
        } else if (shares[i].weight != 0 && folding->side == SIDE_LISTED && foldings->retracts) {
            state_expect_prefix(keeper->state, side_key(keeper, group, folding, shares[i].packed));
        }
    }
}

static void add_wide(struct wide_sum *sum, int128 addend) {
    int128 low = 0;
    if (__builtin_add_overflow(sum->low, addend, &low)) {
        sum->wraps += addend < 0 ? -1 : 1;
    }
    sum->low = low;
}

static void add_real(const struct folding *folding, struct accumulator *accumulator, double real, double square) {
    accumulator->real_sum += real;
    if (folding->fold != FOLD_AVG) {
        accumulator->real_sum = rounded_real(folding, accumulator->real_sum);
        accumulator->real_squares = rounded_real(folding, accumulator->real_squares + rounded_real(folding, square));
    }
}

static void add_to_sums(const struct folding *folding, struct accumulator *accumulator, const struct datum *value,
                        int64_t sign) {
    if (folding->is_real) {
        add_real(folding, accumulator, (double)sign * value->real, (double)sign * value->real * value->real);
        return;
    }
    int128 exact = exact_of(folding, value);
    add_wide(&accumulator->sum, sign < 0 ? -exact : exact);
    int128 square = 0;
    if (fold_squares(folding->fold) && folding_square(folding, value, &square)) {
        add_wide(&accumulator->squares, sign * square);
    }
}

static void pick(const struct folding *folding, struct accumulator *accumulator, const struct datum *value,
                 int64_t serial) {
    bool wins = accumulator->count == 0;
    if (!wins && !accumulator->is_stale) {
        wins = folding->fold == FOLD_MIN          ? datum_compare(folding->type, value, &accumulator->value) < 0
               : folding->fold == FOLD_MAX        ? datum_compare(folding->type, value, &accumulator->value) > 0
               : folding->fold == FOLD_LAST_VALUE ? serial > accumulator->serial
                                                  : serial < accumulator->serial;
    }
    if (wins) {
        accumulator->value = *value;
        accumulator->serial = serial;
    }
}

/* `count` is 1 or -1, except for PERCENTILE. */
APART static void fold_in(const struct folding *folding, struct accumulator *accumulator, const struct datum *value,
                          int64_t count, int64_t serial) {
    if (accumulator->count + count <= 0) {
        memset(accumulator, 0, sizeof *accumulator);
        return;
    }
    if (fold_sums(folding->fold)) {
        add_to_sums(folding, accumulator, value, count);
    } else if (fold_picks(folding->fold) && count > 0) {
        pick(folding, accumulator, value, serial);
    }
    accumulator->count += count;
}

struct side_row {
    int64_t count;
    int64_t serial; /* Of the first row that had the value. */
};

static struct side_row side_row_of(struct keeper *keeper, struct slice value) {
    struct side_row row = {0};
    if (value.bytes != NULL) {
        row.count = unpack_count(keeper, &value);
        row.serial = value.length > 0 ? unpack_count(keeper, &value) : 0;
    }
    return row;
}

static void write_side_row(struct keeper *keeper, struct slice key, struct side_row row) {
    if (row.count == 0) {
        state_delete(keeper->state, key);
        return;
    }
    pack_number(begin_value(keeper), row.count);
    if (row.serial != 0) {
        pack_number(&keeper->value, row.serial);
    }
    state_put(keeper->state, key, buffer_slice(&keeper->value));
}

static void make_stale(struct keeper *keeper, const struct folding *folding, struct group *group) {
    group->accumulators[folding->index].is_stale = true;
    state_expect_prefix(keeper->state, buffer_slice(begin_side_key(keeper, group, folding->index, folding->has_queue)));
}

APART static void apply_counted(struct keeper *keeper, const struct foldings *foldings, const struct folding *folding,
                                struct group *group, const struct share *share, int32_t sign, int64_t serial) {
    struct accumulator *accumulator = &group->accumulators[folding->index];
    struct slice key = side_key(keeper, group, folding, share->packed);
    struct side_row old = side_row_of(keeper, keeper_get(keeper, key));
    int64_t count = MAX(0, old.count + sign * share->weight);
    /* Unless rows can go, it does not matter how many have a distinct value. */
    if (count == old.count || (folding->is_distinct && old.count > 0 && !foldings->retracts)) {
        return;
    }
    write_side_row(keeper, key, (struct side_row){count, old.count > 0 ? old.serial : serial});
    if (!folding->is_distinct) {
        fold_in(folding, accumulator, &share->value, count - old.count, serial);
    } else if (old.count == 0 || count == 0) {
        fold_in(folding, accumulator, &share->value, sign, serial);
    }
    if (count == 0 && fold_picks(folding->fold) && accumulator->count > 0 && !accumulator->is_stale &&
        datum_compare(folding->type, &share->value, &accumulator->value) == 0) {
        make_stale(keeper, folding, group);
    }
}

static void apply_held(struct keeper *keeper, const struct folding *folding, struct accumulator *accumulator,
                       const struct share *share) {
    bool is_new = hold_add_value(keeper, share->held);
    if (!fold_sums(folding->fold)) {
        accumulator->count += is_new; /* Without a branch, since that cannot be predicted. */
    } else if (is_new) {
        fold_in(folding, accumulator, &share->value, 1, 0);
    }
}

/* A minus takes the earliest row with its value. */
APART static void apply_listed(struct keeper *keeper, const struct folding *folding, struct group *group,
                               const struct share *share, int32_t sign, int64_t serial) {
    struct accumulator *accumulator = &group->accumulators[folding->index];
    struct slice prefix = side_key(keeper, group, folding, share->packed);
    if (sign < 0) {
        struct state_entry first = keeper_first(keeper, (struct state_range){.prefix = prefix});
        if (first.key.bytes == NULL) {
            return;
        }
        serial = side_row_of(keeper, first.value).serial;
    }
    struct side_row row = {sign > 0, serial};
    pack_ordered(&keeper->key, serial);
    write_side_row(keeper, buffer_slice(&keeper->key), row);
    fold_in(folding, accumulator, &share->value, sign, serial);
    if (folding->has_queue) {
        pack_ordered(begin_side_key(keeper, group, folding->index, true), serial);
        buffer_append(&keeper->key, share->packed);
        write_side_row(keeper, buffer_slice(&keeper->key), row);
        if (sign < 0 && accumulator->count > 0 && serial == accumulator->serial) {
            make_stale(keeper, folding, group);
        }
    }
}

static bool is_known_value(struct keeper *keeper, const struct folding *folding, const struct group *group,
                           const struct share *share) {
    if (share->held != NULL) {
        return hold_has_value(keeper, share->held);
    }
    return folding->is_distinct && keeper_get(keeper, side_key(keeper, group, folding, share->packed)).bytes != NULL;
}

APART static const char *find_overflow(struct keeper *keeper, const struct foldings *foldings,
                                       const struct group *group, const struct share *shares) {
    for (size_t i = 0; i < foldings->count; i++) {
        const struct folding *folding = &foldings->items[i];
        if (is_exact_sum(folding) && shares[i].weight != 0) {
            struct wide_sum sum = group->accumulators[i].sum;
            add_wide(&sum, exact_of(folding, &shares[i].value));
            if (!sum_fits(sum, &folding->call->type) && !is_known_value(keeper, folding, group, &shares[i])) {
                return overflow_of(keeper, folding);
            }
        }
    }
    return NULL;
}

const char *group_refusal(struct keeper *keeper, const struct foldings *foldings, const struct group *group,
                          const struct share *shares) {
    return foldings->may_refuse ? find_overflow(keeper, foldings, group, shares) : NULL;
}

static bool has_side_values(const struct foldings *foldings, const struct group *group) {
    bool has_values = false;
    for (size_t i = 0; i < foldings->count; i++) {
        has_values |= foldings->items[i].side != SIDE_NONE && group->accumulators[i].count > 0;
    }
    return has_values;
}

/* Values are left only if some minus differed from its plus. */
APART static void clear_group(struct keeper *keeper, const struct foldings *foldings, struct group *group) {
    if (has_side_values(foldings, group)) {
        group_delete_sides(keeper, foldings, group);
    }
    memset(group->accumulators, 0, foldings->count * sizeof *group->accumulators);
}

INLINED void group_apply(struct keeper *keeper, const struct foldings *foldings, struct group *group,
                         const struct share *shares, int32_t sign) {
    if (sign < 0 && group->row_count == 0) {
        return;
    }
    int64_t serial = foldings->needs_serials && sign > 0 ? keeper_next_serial(keeper) : 0;
    struct accumulator *accumulator = group->accumulators;
    const struct folding *folding = foldings->items;
    for (const struct share *share = shares, *end = shares + foldings->count; share < end;
         share++, folding++, accumulator++) {
        if (share->held != NULL) {
            apply_held(keeper, folding, accumulator, share);
        } else if (folding->only_counts && sign > 0) {
            accumulator->count += share->weight;
        } else if (share->weight == 0 || folding->fold >= FOLD_LAG) {
            /* OVER computes those that need it. */
        } else if (folding->side == SIDE_NONE) {
            fold_in(folding, accumulator, &share->value, sign, serial);
        } else if (folding->side == SIDE_COUNTED) {
            apply_counted(keeper, foldings, folding, group, share, sign, serial);
        } else {
            apply_listed(keeper, folding, group, share, sign, serial);
        }
    }
    group->row_count += sign;
    if (group->row_count == 0) {
        clear_group(keeper, foldings, group);
    }
}

void group_clear_totals(const struct foldings *foldings, struct group *group) {
    group->row_count = 0;
    for (size_t i = 0; i < foldings->count; i++) {
        if (!foldings->items[i].is_distinct) {
            memset(&group->accumulators[i], 0, sizeof group->accumulators[i]);
        }
    }
}

static void merge_wide(struct wide_sum *into, struct wide_sum from) {
    add_wide(into, from.low);
    into->wraps += from.wraps;
}

void group_merge_totals(const struct foldings *foldings, struct group *into, const struct group *from) {
    into->row_count += from->row_count;
    for (size_t i = 0; i < foldings->count; i++) {
        const struct folding *folding = &foldings->items[i];
        struct accumulator *total = &into->accumulators[i];
        const struct accumulator *part = &from->accumulators[i];
        if (folding->is_distinct || part->count == 0) {
            continue;
        }
        if (fold_picks(folding->fold) && part->is_stale) {
            total->is_stale = true;
        } else if (fold_picks(folding->fold)) {
            pick(folding, total, &part->value, part->serial);
        } else if (fold_sums(folding->fold) && folding->is_real) {
            add_real(folding, total, part->real_sum, part->real_squares);
        } else if (fold_sums(folding->fold)) {
            merge_wide(&total->sum, part->sum);
            merge_wide(&total->squares, part->squares);
        }
        total->count += part->count;
    }
}

static bool can_subtract(const struct folding *folding, const struct accumulator *total,
                         const struct accumulator *part) {
    if (folding->is_distinct || part->count == 0 || part->count == total->count) {
        return true;
    }
    if (folding->fold == FOLD_FIRST_VALUE || folding->fold == FOLD_LAST_VALUE) {
        return part->serial != total->serial;
    }
    if (fold_picks(folding->fold)) {
        return datum_compare(folding->type, &part->value, &total->value) != 0;
    }
    return !fold_sums(folding->fold) || !folding->is_real; /* Rounding errors would pile up. */
}

static void subtract_wide(struct wide_sum *from, struct wide_sum part) {
    int128 low = 0;
    if (__builtin_sub_overflow(from->low, part.low, &low)) {
        from->wraps += part.low < 0 ? 1 : -1;
    }
    from->low = low;
    from->wraps -= part.wraps;
}

bool group_subtract_totals(const struct foldings *foldings, struct group *from, const struct group *part) {
    from->row_count -= part->row_count;
    for (size_t i = 0; i < foldings->count; i++) {
        const struct folding *folding = &foldings->items[i];
        struct accumulator *total = &from->accumulators[i];
        if (!can_subtract(folding, total, &part->accumulators[i])) {
            return false;
        }
        if (folding->is_distinct) {
            continue;
        }
        total->count -= part->accumulators[i].count;
        if (total->count <= 0) {
            memset(total, 0, sizeof *total);
        } else if (fold_sums(folding->fold) && !folding->is_real) {
            subtract_wide(&total->sum, part->accumulators[i].sum);
            subtract_wide(&total->squares, part->accumulators[i].squares);
        }
    }
    return from->row_count > 0;
}

static struct slice moved_key(struct keeper *keeper, const struct group *into, struct slice suffix) {
    buffer_append(begin_key(keeper, TAG_SIDE), into->item.key);
    buffer_append(&keeper->key, suffix);
    return buffer_slice(&keeper->key);
}

static void add_side_row(struct keeper *keeper, const struct foldings *foldings, struct group *into,
                         struct slice suffix, struct side_row added) {
    struct slice key = moved_key(keeper, into, suffix);
    size_t call = (size_t)unpack_count(keeper, &suffix) / 2;
    if (call >= foldings->count) {
        keeper_note_damage(keeper);
        return;
    }
    const struct folding *folding = &foldings->items[call];
    struct side_row old = side_row_of(keeper, keeper_get(keeper, key));
    struct side_row row = {MAX(0, old.count + added.count),
                           old.count > 0 ? MIN(old.serial, added.serial) : added.serial};
    write_side_row(keeper, key, row);
    if (folding->is_distinct && (old.count == 0) != (row.count == 0)) {
        struct datum value = fold_sums(folding->fold) ? unpack_datum(keeper, folding->type, &suffix) : DATUM_NULL;
        fold_in(folding, &into->accumulators[call], &value, row.count > 0 ? 1 : -1, row.serial);
    }
}

bool group_move_sides(struct keeper *keeper, const struct foldings *foldings, struct slice from, int32_t sign,
                      struct group *const *into, size_t into_count) {
    if (!foldings->has_sides) {
        return true;
    }
    buffer_append(begin_key(keeper, TAG_SIDE), from);
    struct slice prefix = kept_copy(keeper, &keeper->key);
    struct cursor cursor;
    cursor_open(&cursor, keeper, (struct state_range){.prefix = prefix}, CURSOR_PAGE_SIZE);
    const struct state_entry *page = cursor_next(&cursor);
    size_t count = page != NULL ? cursor.count : 0;
    for (size_t i = 0; i < count * into_count; i++) {
        state_expect(keeper->state, moved_key(keeper, into[i / count], slice_from(page[i % count].key, prefix.length)));
    }
    for (size_t i = 0; i < count; i++) {
        struct slice key = arena_copy(keeper->arena, page[i].key);
        struct side_row row = side_row_of(keeper, page[i].value);
        row.count *= sign;
        for (size_t j = 0; j < into_count; j++) {
            add_side_row(keeper, foldings, into[j], slice_from(key, prefix.length), row);
        }
        state_delete(keeper->state, key);
    }
    keeper->work += count;
    return count < CURSOR_PAGE_SIZE;
}

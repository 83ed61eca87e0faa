/* What rows bring to the calls of a group. */
#include "query/stateful/group.h"
#include "query/stateful/packing.h"

/* For the few functions that ask more of a row than its value. */
static bool check_share(struct keeper *keeper, const struct folding *folding, const struct datum *fields,
                        struct share *share) {
    const struct aggregate_call *call = folding->call;
    struct evaluation *evaluation = &keeper->round->evaluation;
    if (folding->fold == FOLD_PERCENTILE && call->argument_count == 3) {
        struct datum frequency;
        if (!keeper_evaluate(keeper, call->arguments[2], fields, &frequency)) {
            return false;
        }
        share->weight = frequency.is_null ? 0 : MAX(frequency.integer, 0);
    }
    const char *problem = NULL;
    int128 square = 0;
    if (share->weight > INT32_MAX) {
        problem = "a frequency above 2147483647";
    } else if (folding->fold == FOLD_JSON_OBJECTAGG && share->value.is_null) {
        problem = "a name that is NULL";
    } else if (fold_squares(folding->fold) && !folding->is_real && !folding_square(folding, &share->value, &square)) {
        problem = "a DECIMAL of more than 16 digits before the point, unless it is cast to DOUBLE";
    }
    if (problem != NULL) {
        evaluation->failed = NULL;
        return error_set(evaluation->err, ERROR_BAD_RECORD, "%s cannot take %s", call->name, problem);
    }
    return true;
}

static bool read_share(struct keeper *keeper, const struct folding *folding, const struct datum *fields,
                       struct share *share) {
    const struct aggregate_call *call = folding->call;
    struct datum datum;
    *share = (struct share){.value = DATUM_NULL};
    if (call->filter != NULL) {
        if (!keeper_evaluate(keeper, call->filter, fields, &datum)) {
            return false;
        }
        if (datum.is_null || !datum.truth) {
            return true;
        }
    }
    keeper->value.length = 0;
    for (size_t i = 0; i < folding->value_count; i++) {
        if (!keeper_evaluate(keeper, call->arguments[i], fields, &datum)) {
            return false;
        }
        if (datum.is_null && folding->skips_nulls && (i > 0 || folding->fold != FOLD_JSON_OBJECTAGG)) {
            return true;
        }
        if (i == 0) {
            share->value = datum;
        }
        if (folding->side != SIDE_NONE) {
            datum_pack(&call->arguments[i]->type, &datum, &keeper->value);
        }
    }
    share->weight = 1;
    if (folding->side != SIDE_NONE) {
        share->packed = kept_copy(keeper, &keeper->value);
    }
    return fold_needs_no_check(folding->fold) || check_share(keeper, folding, fields, share);
}

/* The same for a plain call, as most are. */
static void read_plain_shares(struct keeper *keeper, struct folding folding, const struct tuple *rows, size_t count,
                              struct share *share, size_t stride) {
    for (size_t i = 0; i < count; i++, share += stride) {
        *share = (struct share){.value = DATUM_NULL, .weight = 1};
        if (folding.value_count > 0) {
            const struct datum *value = &rows[i].fields[folding.column];
            share->value = *value;
            share->weight = !value->is_null;
            if (folding.side != SIDE_NONE && !value->is_null) {
                share->packed = datum_packed(folding.type, value, &keeper->value, keeper->arena);
            }
        }
    }
}

struct share *group_begin_shares(struct keeper *keeper, const struct foldings *foldings, const struct tuple *rows,
                                 size_t count) {
    struct share *shares = arena_allocate(keeper->arena, (count * foldings->count + 1) * sizeof *shares);
    for (size_t i = 0; i < foldings->count; i++) {
        if (foldings->items[i].is_plain) {
            read_plain_shares(keeper, foldings->items[i], rows, count, &shares[i], foldings->count);
        }
    }
    return shares;
}

bool group_finish_shares(struct keeper *keeper, const struct foldings *foldings, const struct datum *fields,
                         struct share *shares) {
    for (size_t i = 0; i < foldings->count; i++) {
        if (!foldings->items[i].is_plain && !read_share(keeper, &foldings->items[i], fields, &shares[i])) {
            return false;
        }
    }
    return true;
}

struct share *group_shares(struct keeper *keeper, const struct foldings *foldings, const struct datum *fields) {
    struct share *shares = group_begin_shares(keeper, foldings, &(struct tuple){.fields = fields}, 1);
    return group_finish_shares(keeper, foldings, fields, shares) ? shares : NULL;
}

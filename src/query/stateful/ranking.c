#include "query/stateful/ranking.h"

#include "query/stateful/packing.h"

/* No two rows arrive at once, so the sort keys after a processing time decide nothing. */
static size_t keys_before_arrival(const struct rank_step *rank, const struct step *input) {
    size_t count = 0;
    while (count < rank->order_count && input->columns[rank->order[count].column].role != TIME_PROCESSING) {
        count++;
    }
    return count;
}

static bool deduplicates_by_event_time(const struct rank_step *rank, const struct step *input) {
    return rank->kind == RANK_ROW_NUMBER && rank->last == 1 && rank->order_count == 1 &&
           input->columns[rank->order[0].column].role == TIME_EVENT;
}

bool ranking_prefers_later(const struct rank_step *rank, const struct step *input) {
    size_t arrival = deduplicates_by_event_time(rank, input) ? 0 : keys_before_arrival(rank, input);
    return arrival < rank->order_count && rank->order[arrival].is_descending;
}

bool ranking_is_by_arrival(const struct rank_step *rank, const struct step *input) {
    return keys_before_arrival(rank, input) == 0 && !ranking_prefers_later(rank, input);
}

bool ranking_newcomer_wins(const struct rank_step *rank, const struct step *input, const struct datum *newcomer,
                           const struct datum *holder) {
    size_t count = keys_before_arrival(rank, input);
    for (const struct sort_key *key = rank->order; count > 0; key++, count--) {
        if (newcomer[key->column].is_null != holder[key->column].is_null) {
            return newcomer[key->column].is_null == key->nulls_first;
        }
        int order = datum_compare(&input->columns[key->column].type, &newcomer[key->column], &holder[key->column]);
        if (order != 0) {
            return (order > 0) == key->is_descending;
        }
    }
    return ranking_prefers_later(rank, input);
}

void ranking_pack(struct buffer *out, const struct rank_step *rank, const struct step *input,
                  const struct datum *fields) {
    size_t count = keys_before_arrival(rank, input);
    for (const struct sort_key *key = rank->order; count > 0; key++, count--) {
        buffer_append_byte(out, (char)(fields[key->column].is_null != key->nulls_first));
        size_t start = out->length;
        datum_pack(&input->columns[key->column].type, &fields[key->column], out);
        for (size_t i = start; key->is_descending && i < out->length; i++) {
            out->bytes[i] = (char)~out->bytes[i];
        }
    }
}

static bool is_in(struct column_list list, size_t column) {
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i] == column) {
            return true;
        }
    }
    return false;
}

static bool is_placed_by(const struct rank_step *rank, const struct step *input, size_t column) {
    for (size_t i = keys_before_arrival(rank, input); i-- > 0;) {
        if (rank->order[i].column == column) {
            return true;
        }
    }
    return is_in(rank->partition, column);
}

bool ranking_can_tie(const struct rank_step *rank, const struct step *input) {
    for (size_t i = 0; has_identity(input) && i < input->unique_key_count; i++) {
        size_t placed = 0;
        for (size_t j = 0; j < input->unique_keys[i].count; j++) {
            placed += is_placed_by(rank, input, input->unique_keys[i].items[j]);
        }
        if (placed == input->unique_keys[i].count) {
            return false;
        }
    }
    return true;
}

/* How a column moves when its row is updated. */
enum trend {
    TREND_UNKNOWN,
    TREND_STEADY,
    TREND_RISING_ALWAYS,
    TREND_RISING, /* These two may start from NULL, or stay as they are. */
    TREND_FALLING,
};

static enum trend trend_of_call(const struct aggregate_call *call) {
    switch (aggregate_fold(call->function)) {
    case FOLD_COUNT:
        return call->argument_count == 0 && call->filter == NULL ? TREND_RISING_ALWAYS : TREND_RISING;
    case FOLD_COUNT_DISTINCT:
    case FOLD_MAX:
        return TREND_RISING;
    case FOLD_MIN:
        return TREND_FALLING;
    default:
        return TREND_UNKNOWN;
    }
}

/* Of an aggregate over rows that only come, whose groups then never go, as long as nothing can fail to give a row. */
static bool only_updates(const struct step *step) {
    bool is_safe = step->kind == STEP_AGGREGATE && step->inputs[0]->changes == CHANGES_APPEND && step->ttl_ms == 0;
    for (size_t i = 0; is_safe && i < step->aggregate.call_count; i++) {
        enum fold fold = aggregate_fold(step->aggregate.calls[i].function);
        is_safe = fold <= FOLD_SUM0 || (fold >= FOLD_MIN && fold <= FOLD_LAST_VALUE);
    }
    return is_safe;
}

static enum trend trend_of(const struct step *step, size_t column) {
    for (; step_only_picks(step); step = step->inputs[0]) {
        column = step->calc.columns.items[column]->column;
    }
    if (!only_updates(step)) {
        return TREND_UNKNOWN;
    }
    size_t key_count = step->aggregate.keys.count;
    return column < key_count ? TREND_STEADY : trend_of_call(&step->aggregate.calls[column - key_count]);
}

static bool only_climbs(const struct rank_step *rank, const struct step *input) {
    for (size_t i = 0; i < rank->partition.count; i++) {
        if (trend_of(input, rank->partition.items[i]) != TREND_STEADY) {
            return false;
        }
    }
    for (size_t i = 0; i < keys_before_arrival(rank, input); i++) {
        const struct sort_key *key = &rank->order[i];
        enum trend trend = trend_of(input, key->column);
        if (trend == TREND_RISING_ALWAYS) {
            return key->is_descending;
        }
        if (trend != TREND_STEADY &&
            (key->nulls_first || trend != (key->is_descending ? TREND_RISING : TREND_FALLING))) {
            return false;
        }
    }
    /* A row that is updated without moving would fall behind those that it ties with. */
    return rank->order_count > 0 && keys_before_arrival(rank, input) > 0 && !ranking_can_tie(rank, input);
}

/* A row that climbs can leave a tie behind, and so a dense rank can take in rows that were below it. */
bool ranking_may_forget(const struct rank_step *rank, const struct step *input) {
    return input->changes == CHANGES_APPEND ||
           (rank->kind == RANK_ROW_NUMBER && has_identity(input) && only_climbs(rank, input));
}

bool ranking_admits(struct keeper *keeper, const struct rank_step *rank, const struct tuple *tuple) {
    int64_t time_ms = 0;
    return !deduplicates_by_event_time(rank, keeper_input(keeper, 0)) ||
           keeper_time_of(keeper, 0, tuple, rank->order[0].column, &time_ms);
}

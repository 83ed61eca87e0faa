/* Sees to it that each step gets changes that it can take.
 *
 * A topic's changes may be resent, and a minus may hold only a key, or values that were worked out anew. A sink that
 * writes by that key does not mind. Whatever else needs each minus to be of exactly the row that it was given, and
 * gets a NORMALIZE before it; or a RECALL, where no key names the row that was worked out. */
#include "plan/shape/shape.h"

static struct step *normalize(struct planner *planner, struct step *input, bool passes_unknown) {
    struct step *step = draft_create(planner, STEP_NORMALIZE, input, NULL);
    if (input->unique_key_count > 0) {
        step->key = input->unique_keys[0];
    } else {
        column_list_add(planner, &step->key, input->column_count - 1); /* A table's last column: the message's key. */
    }
    step->span = input->span;
    step->passes_unknown = passes_unknown;
    return draft_describe(planner, step);
}

static bool has_tombstones(const struct step *step) {
    return step->kind == STEP_SCAN ? step->changes == CHANGES_UPSERT : has_tombstones(step->inputs[0]);
}

/* `step` starts from the rows of `origin`, and gives their columns first. */
static struct step *recall(struct planner *planner, struct step *step, const struct step *origin, bool passes_unknown) {
    struct step *kept = draft_create(planner, STEP_RECALL, step, NULL);
    kept->recall.is_key_unique = origin->unique_key_count > 0;
    kept->recall.key = kept->recall.is_key_unique ? origin->unique_keys[0] : (struct column_list){0};
    for (size_t column = 0; !kept->recall.is_key_unique && column < origin->column_count; column++) {
        column_list_add(planner, &kept->recall.key, column);
    }
    kept->span = step->span;
    kept->passes_unknown = passes_unknown;
    return draft_describe(planner, kept);
}

static struct step *make_exact(struct planner *planner, struct step *step, bool passes_unknown);

/* No filter may lose a minus on its way to the NORMALIZE, as it would one that holds only a key. */
static struct step *normalize_after(struct planner *planner, struct step *step, bool passes_unknown) {
    passes_unknown = passes_unknown && !has_tombstones(step);
    for (struct step *below = step; !step_keeps_state(below) && below->input_count == 1; below = below->inputs[0]) {
        if (below->kind == STEP_CALC && below->calc.filter != NULL) {
            below->inputs[0] = make_exact(planner, below->inputs[0], passes_unknown);
            break;
        }
    }
    return normalize(planner, step, passes_unknown);
}

/* `held` is a calc that adds volatile columns to its input's. */
static struct step *remember(struct planner *planner, struct step *held, bool passes_unknown) {
    if (held->changes == CHANGES_UPSERT && held->unique_key_count > 0) {
        return normalize_after(planner, held, passes_unknown);
    }
    held->inputs[0] = make_exact(planner, held->inputs[0], passes_unknown);
    return recall(planner, draft_describe(planner, held), held->inputs[0], passes_unknown);
}

/* Its volatile columns move to a calc of their own, where the rows are still whole. */
static struct step *make_calc_exact(struct planner *planner, struct step *calc, bool passes_unknown) {
    struct step *input = calc->inputs[0];
    struct expr_list columns = draft_columns(planner, input);
    for (size_t index = 0; index < calc->column_count; index++) {
        const struct expr **column = &calc->calc.columns.items[index];
        if ((*column)->is_volatile) {
            expr_list_add(planner, &columns, *column);
            *column = expr_column(planner->arena, columns.count - 1, (*column)->type);
        }
    }
    if (columns.count == input->column_count) {
        calc->inputs[0] = make_exact(planner, input, passes_unknown);
    } else {
        struct step *held = draft_calc(planner, input, columns);
        held->calc.filter = calc->calc.filter;
        calc->calc.filter = NULL;
        calc->inputs[0] = remember(planner, held, passes_unknown);
    }
    return draft_describe(planner, calc);
}

static struct step *without_column(struct planner *planner, struct step *step, size_t dropped) {
    struct expr_list columns = {0};
    for (size_t column = 0; column < step->column_count; column++) {
        if (column != dropped) {
            expr_list_add(planner, &columns, draft_column(planner, step, column));
        }
    }
    return draft_calc(planner, step, columns);
}

/* The table may have changed by the time of the minus. */
static struct step *remember_matches(struct planner *planner, struct step *step, bool passes_unknown) {
    const struct step *origin = step->inputs[0];
    const struct expr *place = exprs_integer(planner, TYPE_INT, RECALL_NONE);
    size_t column = draft_hold(planner, &step->inputs[0], (struct expr_list){&place, 1}).items[0];
    step->lookup.condition = exprs_shift(planner, step->lookup.condition, column, column + 1);
    struct step *kept = recall(planner, draft_describe(planner, step), origin, passes_unknown);
    kept->recall.has_places = step->lookup.has_places = true;
    kept->recall.place_column = step->lookup.place_column = column;
    return without_column(planner, kept, column);
}

/* Where a message has no key either, its minus is known only by the columns that it shares with its plus. */
static struct step *make_keyless_exact(struct planner *planner, struct step *table, bool passes_unknown) {
    struct step *kept = recall(planner, normalize(planner, table, passes_unknown), table, passes_unknown);
    kept->recall.key = (struct column_list){0};
    for (size_t column = 0; column < table->column_count; column++) {
        if (!table->columns[column].may_differ) {
            column_list_add(planner, &kept->recall.key, column);
        }
    }
    return kept;
}

/* A job may start in the middle of a change stream. A delete of a row from before then must still reach its table, but
 * must not be taken from a total: `passes_unknown` says which of them follows. */
static struct step *make_exact(struct planner *planner, struct step *step, bool passes_unknown) {
    if (step->kind == STEP_RECALL) {
        struct step *before = step->inputs[0];
        make_exact(planner, step_keeps_state(before) ? before : before->inputs[0], passes_unknown);
    }
    if (step->changes == CHANGES_APPEND || step_keeps_state(step)) {
        step->passes_unknown &= passes_unknown;
        return step;
    }
    if (draft_of(step)->is_table && step->unique_key_count == 0 && step->changes == CHANGES_RETRACT) {
        return make_keyless_exact(planner, step, passes_unknown);
    }
    if (draft_of(step)->is_table || step->changes == CHANGES_UPSERT) {
        return normalize_after(planner, step, passes_unknown);
    }
    if (step->kind == STEP_CALC) {
        return make_calc_exact(planner, step, passes_unknown);
    }
    for (size_t index = 0; index < step->input_count; index++) {
        step->inputs[index] = make_exact(planner, step->inputs[index], passes_unknown);
    }
    return step->kind == STEP_LOOKUP ? remember_matches(planner, step, passes_unknown) : draft_describe(planner, step);
}

static bool is_one_of_keys(const struct step *step, struct column_list key) {
    for (size_t index = 0; index < step->unique_key_count; index++) {
        if (column_list_covers(key, step->unique_keys[index]) && column_list_covers(step->unique_keys[index], key)) {
            return true;
        }
    }
    return false;
}

/* Where the script declares no key at either end of a plain copy, only the key in MySQL says which row is meant. */
static bool copies_without_key(const struct step *input) {
    for (size_t column = 0; column < input->column_count; column++) {
        if (input->columns[column].may_differ) {
            return false;
        }
    }
    while (input->kind == STEP_CALC && input->calc.filter == NULL) {
        input = input->inputs[0];
    }
    return input->kind == STEP_SCAN && input->unique_key_count == 0;
}

static struct step *feed_sink(struct planner *planner, struct step *sink) {
    struct step *input = sink->inputs[0];
    struct column_list key = sink->sink.key;
    if (input->changes == CHANGES_APPEND || sink->sink.table->kind != CONNECTOR_JDBC ||
        (key.count > 0 ? is_one_of_keys(input, key) : copies_without_key(input))) {
        return input;
    }
    if (planner->plan->settings.never_materializes) {
        return input->changes == CHANGES_UPSERT ? make_exact(planner, input, true) : input;
    }
    if (key.count == 0 || step_has_unique_key(input, key)) {
        return make_exact(planner, input, true);
    }
    struct step *step = draft_create(planner, STEP_MATERIALIZE, make_exact(planner, input, true), NULL);
    step->key = key;
    return draft_describe(planner, step);
}

/* It gives one row for each, with the same key. */
static bool keeps_upserts(const struct step *step) {
    bool is_one_for_one = (step->kind == STEP_CALC && step->calc.filter == NULL) ||
                          (step->kind == STEP_LOOKUP && step->lookup.kind == JOIN_LEFT);
    return is_one_for_one && step->unique_key_count > 0;
}

/* For an expression that decides which rows there are, as a filter on the clock does: it might pass a plus and stop
 * its minus. So the step's input gains a last column, in which its value is remembered. */
static void remember_value(struct planner *planner, struct step *step, const struct expr **expr) {
    struct step *held = step->inputs[0];
    size_t column = draft_hold(planner, &held, (struct expr_list){expr, 1}).items[0];
    *expr = draft_column(planner, held, column);
    step->inputs[0] = remember(planner, held, true);
}

static bool reads_moment(const struct step *input, const struct expr *expr) {
    bool reads = expr->is_volatile;
    for (size_t column = 0; !reads && column < input->column_count; column++) {
        reads = input->columns[column].role == TIME_PROCESSING && exprs_find_column(expr, column, column + 1) != NULL;
    }
    return reads;
}

static bool picks_by_table(const struct step *step) {
    return step->kind == STEP_LOOKUP && (step->lookup.kind == JOIN_SEMI || step->lookup.kind == JOIN_ANTI);
}

struct step *feed(struct planner *planner, struct step *step) {
    if (step->kind == STEP_SINK) {
        step->inputs[0] = feed_sink(planner, step);
        return draft_describe(planner, step);
    }
    bool takes_minuses = step->input_count > 0 && step->inputs[0]->changes != CHANGES_APPEND;
    if (takes_minuses && step->kind == STEP_EXPAND && step->expand.collection->is_volatile) {
        remember_value(planner, step, &step->expand.collection);
        return without_column(planner, draft_describe(planner, step), step->inputs[0]->column_count - 1);
    }
    if (takes_minuses && step->kind == STEP_CALC && step->calc.filter != NULL &&
        reads_moment(step->inputs[0], step->calc.filter)) {
        if (!require_stream(planner, step->inputs[0])) {
            return NULL;
        }
        if (step->calc.filter->is_volatile) {
            remember_value(planner, step, &step->calc.filter);
        } else {
            step->inputs[0] = make_exact(planner, step->inputs[0], true);
        }
    }
    bool is_aggregate = step->kind == STEP_AGGREGATE || step->kind == STEP_WINDOW_AGGREGATE;
    for (size_t index = 0; takes_minuses && is_aggregate && index < step->aggregate.call_count; index++) {
        draft_hold_volatile(planner, &step->inputs[0], &step->aggregate.calls[index]);
    }
    draft_describe(planner, step);
    for (size_t index = 0; index < step->input_count && !draft_of(step)->is_table; index++) {
        bool takes_versions = step->kind == STEP_JOIN && step->join.time == JOIN_VERSION && index == 1;
        if (step_keeps_state(step) ? !takes_versions
                                   : step->inputs[index]->changes == CHANGES_UPSERT && !keeps_upserts(step)) {
            step->inputs[index] = make_exact(planner, step->inputs[index], !step_keeps_state(step));
        }
    }
    draft_describe(planner, step);
    return picks_by_table(step) ? make_exact(planner, step, true) : step;
}

#include "query/stateless.h"

#include <stdlib.h>

#include "query/window.h"

static void set_failure_aside(struct stage *self, struct round *round, const struct tuple *tuple) {
    (void)evaluation_explain(&round->evaluation, round->file);
    round->set_aside(round, self->step, 0, tuple, SETBACK_BAD, round->evaluation.err->message);
}

/* With `is_lenient`, a column that fails is NULL. */
static bool project(const struct expr_list *columns, struct evaluation *evaluation, bool is_lenient,
                    struct tuple *tuple) {
    struct datum *fields = arena_allocate(evaluation->arena, columns->count * sizeof *fields);
    for (size_t i = 0; i < columns->count; i++) {
        if (!expr_evaluate(columns->items[i], evaluation, &fields[i])) {
            if (!is_lenient) {
                return false;
            }
            fields[i] = DATUM_NULL;
        }
    }
    tuple->fields = fields;
    return true;
}

/* Whether a condition could be `wanted` for a bare minus, were the values known that it leaves out. */
static bool could_be(bool wanted, const struct expr *condition, const struct step *input,
                     struct evaluation *evaluation) {
    if (!step_may_leave_out(input, condition)) {
        struct datum value;
        return !expr_evaluate(condition, evaluation, &value) || (!value.is_null && value.truth == wanted);
    }
    if (expr_is_call(condition, "NOT")) {
        return could_be(!wanted, condition->arguments[0], input, evaluation);
    }
    if (!expr_is_call(condition, "AND") && !expr_is_call(condition, "OR")) {
        return true;
    }
    bool needs_all = expr_is_call(condition, "AND") == wanted;
    for (size_t i = 0; i < condition->argument_count; i++) {
        if (could_be(wanted, condition->arguments[i], input, evaluation) != needs_all) {
            return !needs_all;
        }
    }
    return needs_all;
}

/* Among upserts a minus holds only its key, so no filter can judge it; and a plus that fails the filter replaces a row
 * that may have passed, so it becomes a minus. */
static bool push_calc(struct stage *self, struct round *round, size_t input, const struct tuples *in,
                      struct tuples *out, struct error *err) {
    (void)input, (void)err;
    const struct calc_step *calc = &self->step->calc;
    bool takes_upserts = self->step->inputs[0]->changes == CHANGES_UPSERT;
    for (size_t i = 0; i < in->count; i++) {
        struct tuple tuple = in->items[i];
        struct datum passes = {.truth = true};
        round_aim_at(round, &tuple);
        bool is_judged = calc->filter != NULL && !(takes_upserts && tuple.sign < 0);
        if (is_judged && tuple.is_bare && self->step->unique_key_count > 0) {
            passes.truth = could_be(true, calc->filter, self->step->inputs[0], &round->evaluation);
        } else if (is_judged && !expr_evaluate(calc->filter, &round->evaluation, &passes)) {
            set_failure_aside(self, round, &in->items[i]);
            continue;
        }
        if (passes.is_null || !passes.truth) {
            if (!takes_upserts) {
                continue;
            }
            tuple.sign = -1;
        }
        if (project(&calc->columns, &round->evaluation, tuple.is_bare || (takes_upserts && tuple.sign < 0), &tuple)) {
            tuples_add(out, tuple);
        } else {
            set_failure_aside(self, round, &in->items[i]);
        }
    }
    return true;
}

/* A calc that only picks columns, as one before most operators does. */
static bool push_picks(struct stage *self, struct round *round, size_t input, const struct tuples *in,
                       struct tuples *out, struct error *err) {
    (void)input, (void)err;
    struct expr_list columns = self->step->calc.columns;
    const struct tuple *taken = in->items;
    size_t count = in->count;
    struct datum *rows = arena_allocate(round->evaluation.arena, count * columns.count * sizeof *rows);
    struct tuple *given = tuples_extend(out, count);
    for (size_t i = 0; i < count; i++) {
        given[i] = taken[i];
        given[i].fields = &rows[i * columns.count];
    }
    for (size_t j = 0; j < columns.count; j++) {
        for (size_t i = 0, column = columns.items[j]->column; i < count; i++) {
            rows[i * columns.count + j] = taken[i].fields[column];
        }
    }
    return true;
}

/* Gives a row that starts with the input's columns, and returns the place of the others. */
static struct datum *add_widened(const struct step *step, struct round *round, struct tuple tuple, struct tuples *out) {
    size_t width = step->inputs[0]->column_count;
    struct datum *fields = arena_allocate(round->evaluation.arena, step->column_count * sizeof *fields);
    if (width > 0) {
        memcpy(fields, tuple.fields, width * sizeof *fields);
    }
    tuple.fields = fields;
    tuples_add(out, tuple);
    return fields + width;
}

static void fill_element(const struct type *collection, const struct datum *element, struct datum *added,
                         size_t count) {
    bool is_row = collection->kind != TYPE_MAP && collection->fields[0].type.kind == TYPE_ROW;
    for (size_t i = 0; i < count; i++) {
        added[i] = !is_row ? element[i] : element->is_null ? DATUM_NULL : element->list.items[i];
    }
}

static void expand_one(const struct step *step, struct round *round, const struct tuple *tuple,
                       const struct datum *collection, struct tuples *out) {
    const struct type *type = &step->expand.collection->type;
    size_t width = step->column_count - step->inputs[0]->column_count;
    size_t element_width = width - (step->expand.has_ordinality ? 1 : 0);
    size_t stride = type->kind == TYPE_ARRAY ? 1 : 2;
    int64_t position = 0;
    for (size_t i = 0; !collection->is_null && i < collection->list.count; i += stride) {
        const struct datum *element = &collection->list.items[i];
        for (int64_t copies = type->kind == TYPE_MULTISET ? element[1].integer : 1; copies > 0; copies--) {
            struct datum *added = add_widened(step, round, *tuple, out);
            fill_element(type, element, added, element_width);
            position++;
            if (step->expand.has_ordinality) {
                added[element_width] = (struct datum){.integer = position};
            }
        }
    }
    if (position == 0 && step->expand.is_outer) {
        struct datum *added = add_widened(step, round, *tuple, out);
        for (size_t i = 0; i < width; i++) {
            added[i] = DATUM_NULL;
        }
    }
}

static bool push_expand(struct stage *self, struct round *round, size_t input, const struct tuples *in,
                        struct tuples *out, struct error *err) {
    (void)input, (void)err;
    for (size_t i = 0; i < in->count; i++) {
        struct datum collection;
        round_aim_at(round, &in->items[i]);
        if (expr_evaluate(self->step->expand.collection, &round->evaluation, &collection)) {
            expand_one(self->step, round, &in->items[i], &collection, out);
        } else {
            set_failure_aside(self, round, &in->items[i]);
        }
    }
    return true;
}

static bool push_window(struct stage *self, struct round *round, size_t input, const struct tuples *in,
                        struct tuples *out, struct error *err) {
    (void)input, (void)err;
    const struct step *step = self->step;
    const struct window_spec *window = &step->window;
    const struct step_column *column = &step->inputs[0]->columns[window->time_column];
    const struct zone *zone = window_zone(column->type, round->evaluation.zone);
    for (size_t i = 0; i < in->count; i++) {
        const struct datum *time = &in->items[i].fields[window->time_column];
        bool is_now = column->role == TIME_PROCESSING;
        if (!is_now && time->is_null) {
            round->set_aside(round, step, 0, &in->items[i], SETBACK_BAD,
                             "its time is NULL, so no window holds it. Leave such rows out with WHERE");
            continue;
        }
        int64_t time_ms = is_now ? round->evaluation.now_ms : datum_epoch_ms(*time);
        struct window_ends ends = window_ends_of(window, window_reading(zone, time_ms));
        for (int64_t end_ms = ends.first_end_ms; end_ms <= ends.last_end_ms; end_ms += ends.step_ms) {
            window_write_bounds(zone, window_start_ms(window, end_ms), end_ms,
                                add_widened(step, round, in->items[i], out));
        }
    }
    return true;
}

static void destroy(struct stage *self) {
    free(self);
}

struct stage *stateless_stage_create(const struct step *step) {
    static const struct stage_calls calls[] = {
        [STEP_CALC] = {push_calc, NULL, destroy},
        [STEP_EXPAND] = {push_expand, NULL, destroy},
        [STEP_WINDOW] = {push_window, NULL, destroy},
    };
    static const struct stage_calls picking = {push_picks, NULL, destroy};
    INVARIANT(step->kind < COUNT_OF(calls) && calls[step->kind].push != NULL);
    struct stage *stage = memory_allocate(1, sizeof *stage);
    *stage = (struct stage){.calls = step_only_picks(step) ? &picking : &calls[step->kind], .step = step};
    return stage;
}

void union_merge(const struct tuples *const *inputs, size_t count, struct tuples *out) {
    size_t *taken = memory_allocate(count, sizeof *taken);
    for (;;) {
        const struct tuple *first = NULL;
        size_t chosen = 0;
        for (size_t i = 0; i < count; i++) {
            if (taken[i] < inputs[i]->count && (first == NULL || inputs[i]->items[taken[i]].origin < first->origin)) {
                first = &inputs[i]->items[taken[i]];
                chosen = i;
            }
        }
        if (first == NULL) {
            break;
        }
        tuples_add(out, *first);
        taken[chosen]++;
    }
    free(taken);
}

/* A join of a stream with rows that are not one: a JDBC table, which is looked up, or VALUES. */
#include "plan/shape/shape.h"

/* The join, with the stream first and the fixed side written out in terms of its table. */
struct pairing {
    struct step *stream;
    struct flattened fixed;
    size_t width; /* Of the stream. */
    enum join_kind kind;
    struct expr_list columns; /* The join's own, over the stream's columns and then the table's. */
    const struct expr *condition;
};

static bool pair(struct planner *planner, struct step *step, struct pairing *pairing) {
    size_t side = is_fixed(step->inputs[1]) ? 1 : 0;
    enum join_kind kind = step->join.kind;
    *pairing = (struct pairing){.stream = step->inputs[1 - side], .kind = kind == JOIN_RIGHT ? JOIN_LEFT : kind};
    pairing->width = pairing->stream->column_count;
    if (!require_stream(planner, pairing->stream)) {
        return false;
    }
    if (kind == JOIN_FULL || (kind != JOIN_INNER && (kind == JOIN_RIGHT) == (side == 1))) {
        return planner_refuse(planner, step->span,
                              "this join would also give rows that no record matches, but they come from no topic. "
                              "Put the topic's table on the left of JOIN or LEFT JOIN");
    }
    if (!flatten(planner, step->inputs[side], &pairing->fixed)) {
        return planner_refuse(planner, step->span,
                              "too much is worked out from this table before the join. Do it after the join");
    }
    for (size_t input = 0; input < 2; input++) {
        for (size_t index = 0; index < step->inputs[input]->column_count; index++) {
            expr_list_add(planner, &pairing->columns,
                          input == side ? exprs_shift(planner, pairing->fixed.columns.items[index], 0, pairing->width)
                                        : draft_column(planner, pairing->stream, index));
        }
    }
    pairing->condition = exprs_and(planner, exprs_shift(planner, pairing->fixed.filter, 0, pairing->width),
                                   exprs_inline(planner, step->join.condition, pairing->columns));
    return true;
}

static struct step *expand_values(struct planner *planner, const struct step *step, const struct pairing *pairing) {
    if (pairing->kind != JOIN_INNER) {
        return planner_fail(planner, step->span,
                            "VALUES can only be joined by an inner JOIN. Use CASE, a MAP or IN with a list");
    }
    struct step *expand = draft_create(planner, STEP_EXPAND, pairing->stream, NULL);
    expand->expand = pairing->fixed.base->expand;
    struct step *calc = draft_calc(planner, feed(planner, expand), pairing->columns);
    calc->calc.filter = pairing->condition;
    return feed(planner, calc);
}

static bool is_same_family(struct type left, struct type right) {
    return left.kind == right.kind || (type_is_number(left) && type_is_number(right)) ||
           (type_is_text(left) && type_is_text(right));
}

/* Takes `column = value` as a key, where the column is the table's as it is or widened. */
static bool take_key(struct planner *planner, struct lookup_step *lookup, size_t width, const struct expr *part) {
    for (size_t side = 0; expr_is_call(part, "=") && side < 2; side++) {
        const struct expr *column = part->arguments[side];
        const struct expr *value = part->arguments[1 - side];
        size_t place = exprs_plain_column(column);
        if (place == NO_COLUMN || place < width || exprs_find_column(value, width, NO_COLUMN) != NULL ||
            column_list_find(lookup->keys, place - width) != NO_COLUMN) {
            continue;
        }
        struct type type = lookup->table->table->columns[place - width].type;
        struct type common;
        if (!is_same_family(type, value->type) || !type_common(planner->arena, type, value->type, &common)) {
            continue;
        }
        value = type_is_text(common) ? value : bind_cast(&planner->binder, part->span, value, common, CAST_IMPLICIT);
        if (value != NULL) {
            column_list_add(planner, &lookup->keys, place - width);
            expr_list_add(planner, &lookup->values, value);
            return true;
        }
    }
    return false;
}

/* Where a LEFT JOIN found nothing, what is worked out from the table is NULL too. A key is NULL only then. */
static bool pad_computed(struct planner *planner, const struct step *join, const struct step *lookup,
                         struct pairing *pairing) {
    size_t first = join->inputs[0] == pairing->stream ? pairing->width : 0;
    for (size_t index = first; index < first + pairing->fixed.columns.count; index++) {
        const struct expr **column = &pairing->columns.items[index];
        if ((*column)->kind == EXPR_COLUMN) {
            *column = draft_column(planner, lookup, (*column)->column);
            continue;
        }
        if (lookup->lookup.keys.count == 0) {
            return planner_refuse(
                planner, join->span,
                "a LEFT JOIN to what is worked out from a JDBC table needs a key. Put `column = value` "
                "in ON, or work it out after the join");
        }
        const struct expr *key = draft_column(planner, lookup, pairing->width + lookup->lookup.keys.items[0]);
        struct expr_list values = {0};
        expr_list_add(planner, &values, exprs_call(planner, "IS NOT NULL", key, NULL));
        expr_list_add(planner, &values, *column);
        expr_list_add(planner, &values, exprs_null(planner, (*column)->type));
        *column = bind_call(&planner->binder, join->span, "IF", values.items, values.count);
        if (*column == NULL) {
            return false;
        }
    }
    return true;
}

static struct step *look_up(struct planner *planner, struct step *join, struct pairing *pairing) {
    const struct draft *draft = draft_of(join);
    if (draft->is_as_of && draft->as_of_column != NO_COLUMN &&
        join->inputs[0]->columns[draft->as_of_column].role == TIME_EVENT) {
        return planner_fail(planner, join->span,
                            "a JDBC table keeps no history, so it cannot be read as of event time. Add a column "
                            "`proc` AS PROCTIME() to the topic's table, and name that after AS OF");
    }
    struct step *step = draft_create(planner, STEP_LOOKUP, pairing->stream, NULL);
    struct lookup_step *lookup = &step->lookup;
    *lookup = (struct lookup_step){
        .table = pairing->fixed.base->scan.source, .kind = pairing->kind, .is_exact = !draft->is_as_of};
    for (size_t index = 0; index < lookup->table->table->column_count; index++) {
        column_list_add(planner, &lookup->columns, index);
    }
    struct expr_list parts = exprs_split(planner, pairing->condition);
    for (size_t index = 0; index < parts.count; index++) {
        if (!take_key(planner, lookup, pairing->width, parts.items[index])) {
            lookup->condition = exprs_and(planner, lookup->condition, parts.items[index]);
        }
    }
    step = feed(planner, step);
    if (lookup->kind == JOIN_SEMI || lookup->kind == JOIN_ANTI) {
        return step;
    }
    if (lookup->kind == JOIN_LEFT && !pad_computed(planner, join, step, pairing)) {
        return NULL;
    }
    return draft_calc(planner, step, pairing->columns);
}

struct step *shape_fixed_join(struct planner *planner, struct step *step) {
    struct pairing pairing;
    if (!pair(planner, step, &pairing)) {
        return NULL;
    }
    return pairing.fixed.base->kind == STEP_SCAN ? look_up(planner, step, &pairing)
                                                 : expand_values(planner, step, &pairing);
}

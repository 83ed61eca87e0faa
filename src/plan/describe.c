/* What each kind of step gives: its columns, how its rows change, and which columns tell them apart. */
#include "plan/exprs.h"
#include "plan/metadata.h"

enum {
    MOST_UNIQUE_KEYS = 8 /* A chain of joins would otherwise multiply them. */
};

static struct step_column *add_column(struct planner *planner, struct step *step, const char *name, struct type type) {
    step->columns = planner_grow(planner, step->columns, step->column_count, sizeof *step->columns);
    step->columns[step->column_count] = (struct step_column){.name = name, .type = type};
    planner->size++;
    return &step->columns[step->column_count++];
}

enum passing {
    PASS_PLAIN = 0,
    PASS_TIMES = 1 << 0,   /* Rows leave in step with the watermark, so times keep their roles. */
    PASS_WINDOWS = 1 << 1, /* And so do the bounds of windows. */
    PASS_ROLES = PASS_TIMES | PASS_WINDOWS,
    PASS_OR_NULL = 1 << 2,
};

static void pass_column(struct planner *planner, struct step *step, const struct step_column *from, unsigned passing) {
    struct step_column *column =
        add_column(planner, step, from->name, passing & PASS_OR_NULL ? type_nullable(from->type) : from->type);
    column->may_differ = from->may_differ;
    column->may_be_left_out = from->may_be_left_out;
    bool is_bound = from->role == TIME_WINDOW_START || from->role == TIME_WINDOW_END;
    if (passing & (is_bound ? PASS_WINDOWS : PASS_TIMES)) {
        column->role = from->role;
        column->clock = from->clock;
    }
}

static void pass_columns(struct planner *planner, struct step *step, const struct step *input, unsigned passing) {
    for (size_t index = 0; index < input->column_count; index++) {
        pass_column(planner, step, &input->columns[index], passing);
    }
}

static void add_key(struct planner *planner, struct step *step, struct column_list key) {
    if (step->unique_key_count < MOST_UNIQUE_KEYS && !step_has_unique_key(step, key)) {
        step->unique_keys = planner_grow(planner, step->unique_keys, step->unique_key_count, sizeof key);
        step->unique_keys[step->unique_key_count++] = key;
    }
}

static struct column_list join_keys(struct planner *planner, struct column_list first, struct column_list second,
                                    size_t shift) {
    struct column_list key = {0};
    for (size_t index = 0; index < first.count + second.count; index++) {
        column_list_add(planner, &key,
                        index < first.count ? first.items[index] : second.items[index - first.count] + shift);
    }
    return key;
}

static void pass_keys(struct planner *planner, struct step *step, const struct step *input, size_t shift) {
    for (size_t index = 0; index < input->unique_key_count; index++) {
        add_key(planner, step, join_keys(planner, (struct column_list){0}, input->unique_keys[index], shift));
    }
}

static void add_window_columns(struct planner *planner, struct step *step, enum window_clock clock) {
    struct type bound = type_not_null(type_timestamp(TYPE_TIMESTAMP, 3));
    struct type time =
        type_not_null(type_timestamp(clock == WINDOW_BY_TIMESTAMP ? TYPE_TIMESTAMP : TYPE_TIMESTAMP_LTZ, 3));
    struct step_column columns[] = {
        {"window_start", bound, TIME_WINDOW_START, clock, false, false},
        {"window_end", bound, TIME_WINDOW_END, clock, false, false},
        {"window_time", time, clock == WINDOW_BY_WALL ? TIME_PROCESSING : TIME_EVENT, clock, false, false},
    };
    for (size_t index = 0; index < COUNT_OF(columns); index++) {
        pass_column(planner, step, &columns[index], PASS_ROLES);
    }
}

static enum window_clock clock_of(const struct step_column *time) {
    if (time->role == TIME_PROCESSING) {
        return WINDOW_BY_WALL;
    }
    return time->type.kind == TYPE_TIMESTAMP_LTZ ? WINDOW_BY_INSTANT : WINDOW_BY_TIMESTAMP;
}

static void describe_scan(struct planner *planner, struct step *step) {
    const struct declared *table = draft_of(step)->table;
    step->changes = step->scan.source != NULL ? step->scan.source->changes : CHANGES_APPEND;
    struct column_list key = {table->key, table->key_count};
    for (size_t index = 0; index < table->column_count; index++) {
        const struct declared_column *column = &table->columns[index];
        add_column(planner, step, column->name, column->kind == DECLARED_COMPUTED ? type_of(TYPE_NULL) : column->type);
        step->columns[index].may_differ = step->changes != CHANGES_APPEND && metadata_varies(step->scan.source, index);
        step->columns[index].may_be_left_out = step->changes != CHANGES_APPEND && column->kind == DECLARED_PHYSICAL &&
                                               !column_list_covers(key, (struct column_list){&index, 1});
    }
    add_column(planner, step, "(the message's key)", type_of(TYPE_VARBINARY));
    if (step->changes != CHANGES_APPEND && table->key_count > 0) {
        add_key(planner, step, key);
    }
}

/* A column may pass more than once, so a key is given by the first copies and by the last. */
static void add_calc_key(struct planner *planner, struct step *step, struct column_list from, bool takes_last) {
    struct column_list key = {0};
    for (size_t part = 0; part < from.count; part++) {
        size_t place = NO_COLUMN;
        for (size_t index = 0; index < step->column_count && (takes_last || place == NO_COLUMN); index++) {
            place = exprs_plain_column(step->calc.columns.items[index]) == from.items[part] ? index : place;
        }
        if (place == NO_COLUMN) {
            return;
        }
        column_list_add(planner, &key, place);
    }
    add_key(planner, step, key);
}

static bool may_differ(const struct step *input, const struct expr *expr) {
    bool may = expr->is_volatile;
    for (size_t index = 0; !may && index < expr->argument_count; index++) {
        may = may_differ(input, expr->arguments[index]);
    }
    return may || (expr->kind == EXPR_COLUMN && input->columns[expr->column].may_differ);
}

bool step_may_leave_out(const struct step *step, const struct expr *expr) {
    bool may = expr->kind == EXPR_COLUMN && step->columns[expr->column].may_be_left_out;
    for (size_t index = 0; !may && index < expr->argument_count; index++) {
        may = step_may_leave_out(step, expr->arguments[index]);
    }
    return may;
}

/* `before` is how it was last described: the names that the script gave, and the table's own event time. */
static void describe_calc(struct planner *planner, struct step *step, const struct step_column *before) {
    const struct step *input = step->inputs[0];
    bool is_volatile = false;
    for (size_t index = 0; index < step->calc.columns.count; index++) {
        const struct expr *expr = step->calc.columns.items[index];
        if (expr->kind == EXPR_COLUMN) {
            pass_column(planner, step, &input->columns[expr->column], PASS_ROLES);
        } else {
            struct step_column *column = add_column(planner, step, NULL, expr->type);
            column->role = expr_is_call(expr, "PROCTIME") ? TIME_PROCESSING : TIME_NONE;
            column->may_differ = may_differ(input, expr);
            column->may_be_left_out = step_may_leave_out(input, expr);
            is_volatile |= expr->is_volatile && column->role == TIME_NONE;
        }
        struct step_column *column = &step->columns[index];
        column->name = before != NULL && before[index].name != NULL ? before[index].name : column->name;
        if (before != NULL && draft_of(step)->is_table && before[index].role != TIME_NONE) {
            column->role = before[index].role;
            column->clock = before[index].clock;
        }
    }
    for (size_t index = 0; index < 2 * input->unique_key_count; index++) {
        add_calc_key(planner, step, input->unique_keys[index / 2], index % 2 == 1);
    }
    /* The minus would be worked out anew, so only its key can be trusted. */
    if (is_volatile && step->changes == CHANGES_RETRACT && step->unique_key_count > 0) {
        step->changes = CHANGES_UPSERT;
    }
}

static void describe_union(struct planner *planner, struct step *step) {
    pass_columns(planner, step, step->inputs[0], PASS_ROLES);
    for (size_t input = 1; input < step->input_count; input++) {
        for (size_t index = 0; index < step->column_count; index++) {
            const struct step_column *other = &step->inputs[input]->columns[index];
            struct step_column *column = &step->columns[index];
            column->type.is_not_null &= other->type.is_not_null;
            column->may_differ |= other->may_differ;
            column->role = column->role == other->role && column->clock == other->clock ? column->role : TIME_NONE;
        }
    }
}

static void describe_expand(struct planner *planner, struct step *step) {
    if (step->input_count > 0) {
        pass_columns(planner, step, step->inputs[0], PASS_ROLES);
    }
    struct type collection = step->expand.collection->type;
    struct type element = collection.fields[0].type;
    bool is_row = collection.kind != TYPE_MAP && element.kind == TYPE_ROW;
    const struct type_field *fields = is_row ? element.fields : collection.fields;
    size_t count = is_row ? element.field_count : 1 + (size_t)(collection.kind == TYPE_MAP);
    for (size_t index = 0; index < count; index++) {
        bool may_be_null = step->expand.is_outer || (is_row && !element.is_not_null);
        const char *name = collection.kind == TYPE_MAP ? (index == 0 ? "KEY" : "VALUE") : "EXPR$0";
        add_column(planner, step, is_row ? fields[index].name : name,
                   may_be_null ? type_nullable(fields[index].type) : fields[index].type);
    }
    if (step->expand.has_ordinality) {
        add_column(planner, step, "ORDINALITY", type_of(TYPE_INT))->type.is_not_null = !step->expand.is_outer;
    }
}

static void describe_lookup(struct planner *planner, struct step *step) {
    const struct lookup_step *lookup = &step->lookup;
    const struct declared *table = lookup->table->table;
    bool gives_left_alone = lookup->kind == JOIN_SEMI || lookup->kind == JOIN_ANTI;
    pass_columns(planner, step, step->inputs[0], PASS_ROLES);
    for (size_t index = 0; !gives_left_alone && index < lookup->columns.count; index++) {
        const struct declared_column *column = &table->columns[lookup->columns.items[index]];
        add_column(planner, step, column->name, type_nullable(column->type));
    }
    struct column_list matched = {0};
    for (size_t index = 0; index < lookup->keys.count; index++) {
        column_list_add(planner, &matched, lookup->columns.items[lookup->keys.items[index]]);
    }
    if (gives_left_alone ||
        (table->key_count > 0 && column_list_covers(matched, (struct column_list){table->key, table->key_count}))) {
        pass_keys(planner, step, step->inputs[0], 0);
    }
    if (step->changes == CHANGES_RETRACT && step->unique_key_count > 0 && !gives_left_alone) {
        step->changes = CHANGES_UPSERT;
    }
}

static void add_calls(struct planner *planner, struct step *step, const struct aggregate_call *calls, size_t count) {
    for (size_t index = 0; index < count; index++) {
        add_column(planner, step, NULL, calls[index].type);
    }
}

static void describe_aggregate(struct planner *planner, struct step *step) {
    const struct aggregate_step *aggregate = &step->aggregate;
    const struct step_column *from = step->inputs[0]->columns;
    struct column_list key = {0};
    for (size_t index = 0; index < aggregate->keys.count; index++) {
        pass_column(planner, step, &from[aggregate->keys.items[index]], PASS_PLAIN);
        column_list_add(planner, &key, index);
    }
    add_calls(planner, step, aggregate->calls, aggregate->call_count);
    step->changes = step->kind == STEP_AGGREGATE ? CHANGES_RETRACT : CHANGES_APPEND;
    if (step->kind == STEP_WINDOW_AGGREGATE) {
        column_list_add(planner, &key, step->column_count);
        column_list_add(planner, &key, step->column_count + 1);
        add_window_columns(planner, step,
                           aggregate->is_windowed_already ? from[aggregate->end_column].clock
                                                          : clock_of(&from[aggregate->window.time_column]));
    }
    add_key(planner, step, key);
}

static void describe_rank(struct planner *planner, struct step *step) {
    const struct rank_step *rank = &step->rank;
    bool keeps_one = rank_keeps_one_by_time(step);
    /* Until it has its limit, it may yet turn out to number rows in the order of their time. */
    bool keeps_times = keeps_one || rank->last == NO_LAST_RANK;
    pass_columns(planner, step, step->inputs[0], rank->is_windowed ? PASS_ROLES : (keeps_times ? PASS_TIMES : 0));
    if (!rank->is_windowed && !(keeps_one && !rank->order[0].is_descending)) {
        step->changes = CHANGES_RETRACT;
    }
    if (rank->kind == RANK_ROW_NUMBER && rank->first == rank->last) {
        add_key(planner, step, rank->partition);
    }
    if (rank->has_number) {
        size_t number = step->column_count;
        add_column(planner, step, NULL, type_not_null(type_of(TYPE_BIGINT)));
        if (rank->kind == RANK_ROW_NUMBER) {
            add_key(planner, step, join_keys(planner, rank->partition, (struct column_list){&number, 1}, 0));
        }
    }
    pass_keys(planner, step, step->inputs[0], 0);
}

static void add_join_keys(struct planner *planner, struct step *step) {
    const struct join_step *join = &step->join;
    const struct step *left = step->inputs[0];
    const struct step *right = step->inputs[1];
    bool pads_left = join->kind == JOIN_RIGHT || join->kind == JOIN_FULL;
    bool pads_right = join->kind == JOIN_LEFT || join->kind == JOIN_FULL;
    if (!pads_left && step_has_unique_key(right, join->keys[1])) {
        pass_keys(planner, step, left, 0);
    }
    if (join->time == JOIN_VERSION) {
        return;
    }
    if (!pads_right && step_has_unique_key(left, join->keys[0])) {
        pass_keys(planner, step, right, left->column_count);
    }
    for (size_t pair = 0; join->kind != JOIN_FULL && pair < left->unique_key_count * right->unique_key_count; pair++) {
        add_key(planner, step,
                join_keys(planner, left->unique_keys[pair / right->unique_key_count],
                          right->unique_keys[pair % right->unique_key_count], left->column_count));
    }
}

static void describe_join(struct planner *planner, struct step *step) {
    const struct join_step *join = &step->join;
    /* Until it has its shape, it may yet turn out to be a lookup or to be bounded in time. */
    bool is_shaped = join->matches_null != NULL;
    static const unsigned passings[] = {[JOIN_ALWAYS] = PASS_PLAIN,
                                        [JOIN_INTERVAL] = PASS_TIMES,
                                        [JOIN_WINDOW] = PASS_ROLES,
                                        [JOIN_VERSION] = PASS_TIMES};
    unsigned passing = is_shaped ? passings[join->time] : PASS_ROLES;
    bool pads_left = join->kind == JOIN_RIGHT || join->kind == JOIN_FULL;
    bool pads_right = join->kind == JOIN_LEFT || join->kind == JOIN_FULL;
    pass_columns(planner, step, step->inputs[0], passing | (pads_left ? PASS_OR_NULL : 0));
    if (join->kind == JOIN_SEMI || join->kind == JOIN_ANTI) {
        pass_keys(planner, step, step->inputs[0], 0);
    } else {
        passing = join->time == JOIN_VERSION ? PASS_PLAIN : passing;
        pass_columns(planner, step, step->inputs[1], passing | (pads_right ? PASS_OR_NULL : 0));
        add_join_keys(planner, step);
    }
    if (join->time == JOIN_VERSION) {
        step->changes = step->inputs[0]->changes;
    } else if (join->time == JOIN_ALWAYS && join->kind != JOIN_INNER && join->kind != JOIN_SEMI) {
        step->changes = CHANGES_RETRACT;
    }
}

static void describe_passing(struct planner *planner, struct step *step) {
    pass_columns(planner, step, step->inputs[0], step->kind == STEP_OVER ? PASS_TIMES : PASS_ROLES);
    if (step->kind == STEP_OVER) {
        add_calls(planner, step, step->over.calls, step->over.call_count);
    }
    if (step->kind == STEP_MATERIALIZE) {
        add_key(planner, step, step->key);
        return;
    }
    pass_keys(planner, step, step->inputs[0], 0);
    if (step->kind == STEP_NORMALIZE) {
        step->changes = CHANGES_RETRACT;
    }
}

struct step *draft_describe(struct planner *planner, struct step *step) {
    const struct step_column *before = step->columns;
    step->columns = NULL;
    step->column_count = 0;
    step->unique_keys = NULL;
    step->unique_key_count = 0;
    step->changes = CHANGES_APPEND;
    for (size_t index = 0; index < step->input_count; index++) {
        enum changes changes = step->inputs[index]->changes;
        step->changes = changes > step->changes ? changes : step->changes;
    }
    switch (step->kind) {
    case STEP_SCAN:
        describe_scan(planner, step);
        break;
    case STEP_CALC:
        describe_calc(planner, step, before);
        break;
    case STEP_UNION:
        describe_union(planner, step);
        break;
    case STEP_EXPAND:
        describe_expand(planner, step);
        break;
    case STEP_LOOKUP:
        describe_lookup(planner, step);
        break;
    case STEP_WINDOW:
        pass_columns(planner, step, step->inputs[0], PASS_PLAIN);
        add_window_columns(planner, step, clock_of(&step->inputs[0]->columns[step->window.time_column]));
        break;
    case STEP_AGGREGATE:
    case STEP_WINDOW_AGGREGATE:
        describe_aggregate(planner, step);
        break;
    case STEP_RANK:
        describe_rank(planner, step);
        break;
    case STEP_JOIN:
        describe_join(planner, step);
        break;
    default:
        describe_passing(planner, step);
    }
    return step;
}

/* A plan in words. */
#include <inttypes.h>

#include "plan/draft.h"

static const char *const JOIN_NAMES[] = {"inner", "left", "right", "full", "semi", "anti"};

const char *step_name(const struct step *step) {
    static const char *const names[] = {"scan",   "calc", "union",     "unnest",           "lookup",
                                        "window", "sink", "aggregate", "window aggregate", "top-n",
                                        "join",   "over", "normalize", "materialize",      "recall"};
    static const char *const joins[] = {"join", "interval join", "window join", "temporal join"};
    if (step->kind == STEP_RANK && (step->rank.is_windowed || rank_keeps_one_by_time(step))) {
        return step->rank.is_windowed ? "window top-n" : "deduplicate";
    }
    return step->kind == STEP_JOIN ? joins[step->join.time] : names[step->kind];
}

bool step_outlasts_windows(const struct step *step) {
    switch (step->kind) {
    case STEP_WINDOW_AGGREGATE:
        return false;
    case STEP_RANK:
        return !step->rank.is_windowed;
    case STEP_JOIN:
        return step->join.time == JOIN_ALWAYS || step->join.time == JOIN_VERSION;
    case STEP_OVER:
        return step->over.call_count > 0 && (!step->over.is_range || step->over.preceding < 0);
    default:
        return step_keeps_state(step);
    }
}

/* Whether some call has to keep the values themselves. */
static bool keeps_values(const struct step *step, const struct aggregate_call *calls, size_t count) {
    static const char *const sums[] = {"COUNT", "SUM", "AVG"};
    static const char *const picks[] = {"MIN", "MAX", "FIRST_VALUE", "LAST_VALUE", "ROW_NUMBER"};
    for (size_t call = 0; call < count; call++) {
        bool is_small = strncmp(calls[call].name, "STDDEV", 6) == 0 || strncmp(calls[call].name, "VAR", 3) == 0;
        for (size_t index = 0; index < COUNT_OF(picks); index++) {
            is_small |= index < COUNT_OF(sums) && strcmp(calls[call].name, sums[index]) == 0;
            is_small |= step->inputs[0]->changes == CHANGES_APPEND && strcmp(calls[call].name, picks[index]) == 0;
        }
        if (!is_small || calls[call].is_distinct) {
            return true;
        }
    }
    return false;
}

bool step_grows_for_ever(const struct step *step) {
    if (!step_outlasts_windows(step) || step->ttl_ms > 0) {
        return false;
    }
    switch (step->kind) {
    case STEP_AGGREGATE:
        return step->aggregate.keys.count > 0 || keeps_values(step, step->aggregate.calls, step->aggregate.call_count);
    case STEP_RANK:
        return step->rank.partition.count > 0 || step->inputs[0]->changes != CHANGES_APPEND;
    case STEP_OVER:
        return step->over.partition.count > 0 ||
               (step->over.preceding < 0 && keeps_values(step, step->over.calls, step->over.call_count));
    default:
        return true;
    }
}

struct writing {
    struct arena arena;
    struct buffer *out;
    const char **names; /* Of the inputs' columns, side by side. */
};

static const char *column_name(struct writing *writing, const struct step *step, size_t column) {
    const char *name = step->columns[column].name;
    return name != NULL ? name : arena_format(&writing->arena, "$%zu", column + 1);
}

static void name_inputs(struct writing *writing, const struct step *step) {
    const struct step *left = step->input_count > 0 ? step->inputs[0] : step;
    size_t added = step->kind == STEP_LOOKUP ? step->lookup.columns.count : 0;
    added = step->kind == STEP_JOIN ? step->inputs[1]->column_count : added;
    writing->names = (const char **)arena_zeroed(&writing->arena, left->column_count + added + 1, sizeof(void *));
    for (size_t index = 0; index < left->column_count; index++) {
        writing->names[index] = column_name(writing, left, index);
    }
    for (size_t index = 0; index < added; index++) {
        writing->names[left->column_count + index] =
            step->kind == STEP_JOIN ? column_name(writing, step->inputs[1], index)
                                    : step->lookup.table->table->columns[step->lookup.columns.items[index]].name;
    }
}

static void write_expr(struct writing *writing, const char *before, const struct expr *expr) {
    if (expr != NULL) {
        buffer_append_text(writing->out, before);
        expr_write(expr, writing->names, writing->out);
    }
}

static void write_columns(struct writing *writing, const char *before, struct column_list list) {
    for (size_t index = 0; index < list.count; index++) {
        buffer_format(writing->out, "%s%s", index > 0 ? ", " : before, writing->names[list.items[index]]);
    }
}

static void write_span(struct buffer *out, const char *before, int64_t ms) {
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"ms", 1}, {"s", 1000}, {"min", 60000}, {"h", 3600000}, {"d", 86400000}};
    size_t unit = 0;
    while (ms != 0 && unit + 1 < COUNT_OF(units) && ms % units[unit + 1].ms == 0) {
        unit++;
    }
    buffer_format(out, "%s%" PRId64 " %s", before, ms / units[unit].ms, units[unit].name);
}

static void write_window(struct writing *writing, const struct window_spec *window) {
    static const char *const names[] = {"TUMBLE", "HOP", "CUMULATE", "SESSION"};
    buffer_format(writing->out, " %s(%s", names[window->kind], writing->names[window->time_column]);
    if (window->step_ms != 0) {
        write_span(writing->out, ", ", window->step_ms);
    }
    write_span(writing->out, ", ", window->size_ms);
    if (window->offset_ms != 0) {
        write_span(writing->out, ", offset ", window->offset_ms);
    }
    buffer_append_byte(writing->out, ')');
}

static void write_calls(struct writing *writing, const struct aggregate_call *calls, size_t count) {
    for (size_t call = 0; call < count; call++) {
        buffer_format(writing->out, "%s%s(%s", call > 0 ? ", " : " ", calls[call].name,
                      calls[call].is_distinct ? "DISTINCT " : "");
        for (size_t index = 0; index < calls[call].argument_count; index++) {
            write_expr(writing, index > 0 ? ", " : "", calls[call].arguments[index]);
        }
        buffer_append_text(writing->out,
                           calls[call].argument_count == 0 && strcmp(calls[call].name, "COUNT") == 0 ? "*)" : ")");
        write_expr(writing, " where ", calls[call].filter);
    }
}

static void write_scan(struct writing *writing, const struct step *step) {
    const char *before = ", reading ";
    buffer_format(writing->out, " %s", step->scan.source->table->name);
    for (size_t index = 0; index < step->column_count; index++) {
        if (step->scan.is_used[index]) {
            buffer_format(writing->out, "%s%s", before, writing->names[index]);
            before = ", ";
        }
    }
    if (step->scan.gives_time) {
        buffer_format(writing->out, "; %s", writing->names[step->scan.source->table->watermark_column]);
        write_expr(writing, " is ", step->scan.time);
    }
    write_expr(writing, "; watermark ", step->scan.watermark);
}

static void write_calc(struct writing *writing, const struct step *step) {
    for (size_t index = 0; index < step->column_count; index++) {
        const struct expr *column = step->calc.columns.items[index];
        const char *name = column_name(writing, step, index);
        write_expr(writing, index > 0 ? ", " : " ", column);
        if (column->kind != EXPR_COLUMN || strcmp(name, writing->names[column->column]) != 0) {
            buffer_format(writing->out, " AS %s", name);
        }
    }
    write_expr(writing, " WHERE ", step->calc.filter);
}

static void write_lookup(struct writing *writing, const struct step *step) {
    const struct lookup_step *lookup = &step->lookup;
    buffer_format(writing->out, " %s, in %s", JOIN_NAMES[lookup->kind], lookup->table->table->name);
    for (size_t index = 0; index < lookup->keys.count; index++) {
        buffer_format(writing->out, "%s%s", index > 0 ? " AND " : " ON ",
                      writing->names[step->inputs[0]->column_count + lookup->keys.items[index]]);
        write_expr(writing, " = ", lookup->values.items[index]);
    }
    buffer_append_text(writing->out, lookup->keys.count == 0 ? ", reading all of it" : "");
    write_expr(writing, ", where ", lookup->condition);
}

static void write_rank(struct writing *writing, const struct rank_step *rank) {
    buffer_format(writing->out, " rows %" PRId64 " to %" PRId64, rank->first, rank->last);
    write_columns(writing, " PARTITION BY ", rank->partition);
    for (size_t index = 0; index < rank->order_count; index++) {
        buffer_format(writing->out, "%s%s%s", index > 0 ? ", " : " ORDER BY ",
                      writing->names[rank->order[index].column], rank->order[index].is_descending ? " DESC" : "");
    }
}

static void write_join(struct writing *writing, const struct step *step) {
    const struct join_step *join = &step->join;
    const char *const *right = &writing->names[step->inputs[0]->column_count];
    buffer_format(writing->out, " %s", JOIN_NAMES[join->kind]);
    for (size_t index = 0; index < join->keys[0].count; index++) {
        buffer_format(writing->out, "%s%s = %s", index > 0 ? " AND " : " ON ",
                      writing->names[join->keys[0].items[index]], right[join->keys[1].items[index]]);
    }
    if (join->time == JOIN_INTERVAL) {
        buffer_format(writing->out, ", with %s - %s", writing->names[join->time_columns[0]],
                      right[join->time_columns[1]]);
        write_span(writing->out, " from ", join->least_ms);
        write_span(writing->out, " to ", join->most_ms);
    }
    write_expr(writing, ", where ", join->condition);
}

static void write_over(struct writing *writing, const struct over_step *over) {
    write_calls(writing, over->calls, over->call_count);
    write_columns(writing, " PARTITION BY ", over->partition);
    buffer_format(writing->out, " ORDER BY %s", writing->names[over->time_column]);
    if (over->call_count > 0 && over->preceding >= 0 && over->is_range) {
        write_span(writing->out, ", back to ", over->preceding);
    } else if (over->call_count > 0 && over->preceding >= 0) {
        buffer_format(writing->out, ", back %" PRId64 " rows", over->preceding);
    }
}

static void write_sink(struct writing *writing, const struct step *step) {
    const struct declared *table = step->sink.table->table;
    bool appends = step->changes == CHANGES_APPEND;
    buffer_format(writing->out, " %s", table->name);
    if (step->sink.table->kind != CONNECTOR_JDBC) {
        return;
    }
    buffer_append_text(writing->out, appends && table->key_count == 0 ? ", inserting" : ", upserting");
    buffer_append_text(writing->out, appends ? "" : " and deleting");
    for (size_t index = 0; index < table->key_count; index++) {
        buffer_format(writing->out, "%s%s", index > 0 ? ", " : " by ", table->columns[table->key[index]].name);
    }
    buffer_append_text(writing->out, !appends && table->key_count == 0 ? " by the table's own key" : "");
}

static void write_work(struct writing *writing, const struct step *step) {
    switch (step->kind) {
    case STEP_SCAN:
        write_scan(writing, step);
        break;
    case STEP_CALC:
        write_calc(writing, step);
        break;
    case STEP_UNION:
        buffer_append_text(writing->out, " all rows");
        break;
    case STEP_EXPAND:
        write_expr(writing, " ", step->expand.collection);
        break;
    case STEP_LOOKUP:
        write_lookup(writing, step);
        break;
    case STEP_WINDOW:
        write_window(writing, &step->window);
        break;
    case STEP_SINK:
        write_sink(writing, step);
        break;
    case STEP_AGGREGATE:
    case STEP_WINDOW_AGGREGATE:
        write_calls(writing, step->aggregate.calls, step->aggregate.call_count);
        write_columns(writing, " GROUP BY ", step->aggregate.keys);
        if (step->kind == STEP_WINDOW_AGGREGATE && !step->aggregate.is_windowed_already) {
            buffer_append_text(writing->out, " in");
            write_window(writing, &step->aggregate.window);
        }
        break;
    case STEP_RANK:
        write_rank(writing, &step->rank);
        break;
    case STEP_JOIN:
        write_join(writing, step);
        break;
    case STEP_OVER:
        write_over(writing, &step->over);
        break;
    default:
        write_columns(writing, " by ", step->kind == STEP_RECALL ? step->recall.key : step->key);
    }
}

static const char *what_is_kept(const struct step *step) {
    switch (step->kind) {
    case STEP_AGGREGATE:
    case STEP_WINDOW_AGGREGATE:
        return keeps_values(step, step->aggregate.calls, step->aggregate.call_count)
                   ? "a row for each group, and one for each of its values"
                   : "a row for each group";
    case STEP_RANK:
        return step->inputs[0]->changes == CHANGES_APPEND ? "the leading rows of each partition" : "every row";
    case STEP_JOIN:
        return "the rows of both sides";
    case STEP_OVER:
        return "the rows that wait for their turn, and each partition's frame";
    case STEP_NORMALIZE:
        return "the last row of each key";
    case STEP_RECALL:
        return "what each row gave, to take just that back";
    default:
        return "every row, as several may have the sink's key";
    }
}

static void write_state(struct buffer *out, const struct step *step) {
    buffer_format(out, "      state: %s; ", what_is_kept(step));
    if (step->ttl_ms > 0) {
        write_span(out, "freed when it has not changed for ", step->ttl_ms);
    } else if (step_grows_for_ever(step)) {
        buffer_append_text(out, "grows for ever with new keys, unless table.exec.state.ttl is set");
    } else if (step_outlasts_windows(step)) {
        buffer_append_text(out, "does not grow");
    } else {
        bool has_window = step->kind != STEP_OVER && (step->kind != STEP_JOIN || step->join.time == JOIN_WINDOW);
        buffer_append_text(out, has_window ? "freed when the window closes" : "freed as time passes");
    }
    buffer_append_byte(out, '\n');
}

void step_explain(const struct step *step, struct buffer *out) {
    struct writing writing = {.out = out};
    name_inputs(&writing, step);
    write_work(&writing, step);
    arena_release(&writing.arena);
}

void plan_explain(const struct plan *plan, struct buffer *out) {
    size_t line = 0;
    for (size_t number = 0; number < plan->step_count; number++) {
        const struct step *step = plan->steps[number];
        if (step->line != line) {
            buffer_format(out, "%sINSERT at line %zu\n", number > 0 ? "\n" : "", step->line);
            line = step->line;
        }
        buffer_format(out, "%4zu. %s", number + 1, step_name(step));
        for (size_t index = 0; index < step->input_count; index++) {
            buffer_format(out, "%s%zu", index > 0 ? " and " : " of ", step->inputs[index]->number + 1);
        }
        buffer_append_byte(out, ':');
        step_explain(step, out);
        buffer_append_byte(out, '\n');
        if (step_keeps_state(step)) {
            write_state(out, step);
        }
    }
}

/* OVER: running aggregates, and the numbering of rows that a later condition turns into a Top-N. */
#include "plan/bind/scope.h"

static const struct tree *find_window(struct scope *scope, const struct tree *word) {
    const struct tree *windows = tree_part(scope->select, 5);
    const char **names = planner_array(scope->planner, const char *, tree_count(windows));
    for (size_t index = 0; index < tree_count(windows); index++) {
        const struct tree *window = tree_part(windows, index);
        if (slice_equal_fold(window->text, word->text)) {
            return window;
        }
        names[index] = window->text.bytes;
    }
    complain_of_name(scope->planner, word->span, "WINDOW", word->text, names, tree_count(windows));
    return NULL;
}

enum {
    WINDOW_PARTITION,
    WINDOW_ORDER,
    WINDOW_FRAME,
    WINDOW_BASE,
};

/* What a window leaves out comes from the one that it names. */
static bool gather_clauses(struct scope *scope, const struct tree *window, const struct tree *clauses[WINDOW_BASE]) {
    for (size_t turn = 0; window != NULL && turn <= tree_count(tree_part(scope->select, 5)); turn++) {
        window = window->kind == TREE_WORD ? find_window(scope, window) : window;
        if (window == NULL) {
            return false;
        }
        for (size_t index = 0; index < WINDOW_BASE; index++) {
            clauses[index] = clauses[index] != NULL ? clauses[index] : tree_part(window, index);
        }
        window = tree_part(window, WINDOW_BASE);
    }
    return true;
}

static bool bind_frame(struct scope *scope, const struct tree *frame, struct over_call *over) {
    over->is_range = frame == NULL || tree_is(frame, "RANGE");
    over->preceding = -1;
    if (frame == NULL) {
        return true;
    }
    const struct tree *from = frame->parts[0];
    const struct tree *to = tree_part(frame, 1);
    if (tree_is(from, "FOLLOWING") || (to != NULL && !tree_is(to, "CURRENT ROW"))) {
        return planner_refuse(scope->planner, frame->span,
                              "on a stream a frame ends at the current row. Write AND CURRENT ROW");
    }
    const struct tree *distance = tree_part(from, 0);
    if (distance == NULL) {
        over->preceding = tree_is(from, "CURRENT ROW") ? 0 : -1;
        return true;
    }
    if (over->is_range && !scope_bind_ms(scope, distance, &over->preceding)) {
        return false;
    }
    if ((!over->is_range && (distance->kind != TREE_NUMBER || !slice_to_integer(distance->text, &over->preceding) ||
                             over->preceding > INT32_MAX)) ||
        over->preceding < 0) {
        return planner_refuse(scope->planner, distance->span,
                              "ROWS takes a whole number and RANGE an interval, and neither is negative. Write it so");
    }
    return true;
}

static bool bind_clauses(struct scope *scope, const struct tree *clauses[WINDOW_BASE], struct over_call *over) {
    for (size_t index = 0; index < tree_count(clauses[WINDOW_PARTITION]); index++) {
        const struct expr *key = scope_bind(scope, tree_part(clauses[WINDOW_PARTITION], index));
        if (key == NULL) {
            return false;
        }
        expr_list_add(scope->planner, &over->partition, key);
    }
    over->order_count = tree_count(clauses[WINDOW_ORDER]);
    over->order = planner_array(scope->planner, struct sort_expr, over->order_count);
    for (size_t index = 0; index < over->order_count; index++) {
        if (!scope_bind_sort_key(scope, tree_part(clauses[WINDOW_ORDER], index), NULL, &over->order[index])) {
            return false;
        }
    }
    return bind_frame(scope, clauses[WINDOW_FRAME], over);
}

static bool find_rank_kind(const struct aggregate_call *call, enum rank_kind *kind) {
    static const char *const names[] = {
        [RANK_ROW_NUMBER] = "ROW_NUMBER", [RANK_RANK] = "RANK", [RANK_DENSE_RANK] = "DENSE_RANK"};
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        if (strcmp(call->name, names[index]) == 0) {
            *kind = (enum rank_kind)index;
            return true;
        }
    }
    return false;
}

/* The same text in one SELECT is the same call, as when QUALIFY names an alias. */
static size_t find_over(const struct scope *scope, const struct tree *tree) {
    const char *text = scope->planner->plan->file->text.bytes;
    struct slice wanted = {text + tree->span.start, tree->span.end - tree->span.start};
    size_t index = 0;
    for (; index < scope->over_count; index++) {
        struct span span = scope->overs[index].call.span;
        if (slice_equal((struct slice){text + span.start, span.end - span.start}, wanted)) {
            break;
        }
    }
    return index;
}

const struct expr *bind_over(struct scope *scope, const struct tree *tree) {
    struct planner *planner = scope->planner;
    if (!scope->takes_overs) {
        return planner_fail(planner, tree->span, "%s cannot hold OVER. Select it in a subquery, and use its name here",
                            scope->clause);
    }
    struct over_call over = {0};
    const struct tree *clauses[WINDOW_BASE] = {0};
    const char *clause = scope->clause;
    scope->takes_overs = false;
    scope->clause = "OVER";
    bool is_bound = gather_clauses(scope, tree->parts[1], clauses) && bind_clauses(scope, clauses, &over) &&
                    bind_aggregate_call(scope, tree->parts[0], true, &over.call);
    scope->takes_overs = true;
    scope->clause = clause;
    if (!is_bound) {
        return NULL;
    }
    enum rank_kind kind;
    if (over.order_count == 0 ||
        (!find_rank_kind(&over.call, &kind) && (over.order_count > 1 || over.order[0].key.is_descending))) {
        return planner_fail(planner, tree->parts[1]->span,
                            "on a stream, OVER needs an order, which for an aggregate is one time, ascending. Write "
                            "ORDER BY with the column of the WATERMARK, or one that is declared AS PROCTIME()");
    }
    over.call.span = tree->span;
    size_t index = find_over(scope, tree);
    if (index == scope->over_count) {
        scope->overs = planner_grow(planner, scope->overs, scope->over_count++, sizeof over);
        scope->overs[index] = over;
    }
    return scope_placeholder(scope, FIRST_OVER + index, over.call.type, tree->span);
}

struct step *draft_rank(struct planner *planner, struct step *input, struct expr_list partition,
                        const struct sort_expr *order, size_t order_count) {
    struct rank_step rank = {.order_count = order_count, .first = 1, .last = NO_LAST_RANK, .has_number = true};
    rank.partition = draft_hold(planner, &input, partition);
    struct sort_key *keys = planner_array(planner, struct sort_key, order_count);
    for (size_t index = 0; index < order_count; index++) {
        const struct expr *expr = order[index].expr;
        keys[index] = order[index].key;
        keys[index].column = draft_hold(planner, &input, (struct expr_list){&expr, 1}).items[0];
    }
    rank.order = keys;
    struct step *step = draft_create(planner, STEP_RANK, input, NULL);
    step->rank = rank;
    return draft_describe(planner, step);
}

static bool share_window(const struct over_call *left, const struct over_call *right) {
    bool is_same = left->is_range == right->is_range && left->preceding == right->preceding &&
                   left->partition.count == right->partition.count &&
                   expr_equal(left->order[0].expr, right->order[0].expr);
    for (size_t index = 0; is_same && index < left->partition.count; index++) {
        is_same = expr_equal(left->partition.items[index], right->partition.items[index]);
    }
    return is_same;
}

static bool joins_step(const struct over_call *model, const struct over_call *over) {
    enum rank_kind kind;
    return !find_rank_kind(&over->call, &kind) && share_window(model, over);
}

/* One step for the call at `first` and all later ones with its window. */
static struct step *draft_running(struct scope *scope, struct step *input, size_t first) {
    struct planner *planner = scope->planner;
    struct over_call *model = &scope->overs[first];
    struct over_step over = {.is_range = model->is_range, .preceding = model->preceding};
    over.partition = draft_hold(planner, &input, model->partition);
    over.time_column = draft_hold(planner, &input, (struct expr_list){&model->order[0].expr, 1}).items[0];
    over.calls = planner_array(planner, struct aggregate_call, scope->over_count - first);
    for (size_t index = first; index < scope->over_count; index++) {
        if (joins_step(model, &scope->overs[index])) { /* A row is worked on again when it leaves its frame. */
            draft_hold_volatile(planner, &input, &scope->overs[index].call);
        }
    }
    for (size_t index = first; index < scope->over_count; index++) {
        if (joins_step(model, &scope->overs[index])) {
            scope->overs[index].column = input->column_count + over.call_count;
            over.calls[over.call_count++] = scope->overs[index].call;
        }
    }
    struct step *step = draft_create(planner, STEP_OVER, input, NULL);
    step->over = over;
    return draft_describe(planner, step);
}

/* Ranks go last, where a condition on them can reach them. */
struct step *draft_overs(struct scope *scope, struct step *input) {
    for (size_t turn = 0; turn < 2 * scope->over_count; turn++) {
        struct over_call *over = &scope->overs[turn % scope->over_count];
        enum rank_kind kind;
        bool is_rank = find_rank_kind(&over->call, &kind);
        scope->planner->span = over->call.span;
        if (is_rank && turn >= scope->over_count) {
            input = draft_rank(scope->planner, input, over->partition, over->order, over->order_count);
            input->rank.kind = kind;
            over->column = input->column_count - 1;
        } else if (!is_rank && over->column == 0) {
            input = draft_running(scope, input, turn);
        }
    }
    return input;
}

static const struct expr *swap_over(struct planner *planner, const struct expr *part, void *context) {
    const struct scope *scope = context;
    bool is_over = part->kind == EXPR_COLUMN && part->column >= FIRST_OVER;
    return is_over ? expr_column(planner->arena, scope->overs[part->column - FIRST_OVER].column, part->type) : NULL;
}

const struct expr *read_from_overs(struct scope *scope, const struct expr *expr) {
    return exprs_rewrite(scope->planner, expr, swap_over, scope);
}

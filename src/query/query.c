/* Steps run in the plan's order, each on all that its inputs gave in the round. Those before any state run first and
 * change nothing, so a record that fails in one of them can still be taken out of all. */
#include "query/query.h"

#include <stdlib.h>

#include "query/lookup/lookup.h"
#include "query/runner.h"
#include "query/source/scan.h"
#include "query/stateless.h"
#include "state/states.h"

static void add_aside(struct query *query, struct aside aside) {
    struct asides *asides = &query->asides;
    asides->items = memory_grow(asides->items, &asides->capacity, asides->count + 1, sizeof *asides->items);
    asides->items[asides->count++] = aside;
}

struct slice query_describe(struct query *query, const struct step *step, const struct datum *fields) {
    struct value *object = value_create(&query->arena, VALUE_OBJECT);
    for (size_t i = 0; i < step->column_count; i++) {
        struct value *member = datum_to_value(&step->columns[i].type, &fields[i], &query->arena);
        member->name = slice_of(step->columns[i].name != NULL ? step->columns[i].name : "");
        value_append(object, member);
    }
    struct buffer json = {0};
    value_write_json(object, &json);
    return slice_of(arena_take_text(&query->arena, &json));
}

void query_refuse(struct query *query, uint32_t origin, const char *reason) {
    INVARIANT(origin < query->record_count);
    if (query->verdicts[origin].problem == NULL) {
        query->verdicts[origin].problem = arena_copy_text(&query->arena, reason);
        query->has_verdicts = true;
    }
}

const char *query_problem(const struct query *query, uint32_t origin) {
    return query->verdicts[origin].problem;
}

static void set_late_aside(struct query *query, const struct step *step, const struct step *input,
                           const struct tuple *tuple, const char *reason) {
    if (query->host.figures != NULL) {
        atomic_fetch_add_explicit(&query->host.figures[step->number].late_rows, 1, memory_order_relaxed);
    }
    struct aside aside = {.kind = ASIDE_LATE, .origin = query->record_count > 0 ? tuple->origin : ORIGIN_NONE};
    if (aside.origin == ORIGIN_NONE) {
        aside.row = query_describe(query, input, tuple->fields);
    } else if (query->verdicts[aside.origin].is_late) {
        return;
    } else {
        query->verdicts[aside.origin].is_late = true;
    }
    aside.reason = arena_copy_text(&query->arena, reason);
    add_aside(query, aside);
}

static void set_aside(struct round *round, const struct step *step, size_t input, const struct tuple *tuple,
                      enum setback setback, const char *reason) {
    struct query *query = round->context;
    if (setback == SETBACK_LATE) {
        set_late_aside(query, step, step->inputs[input], tuple, reason);
    } else if (!step->is_after_state) {
        query_refuse(query, tuple->origin, reason);
    } else if (tuple->sign > 0 || step_keeps_state(step)) { /* Otherwise it takes back a row that failed here too. */
        add_aside(query, (struct aside){ASIDE_BAD_ROW, query->record_count > 0 ? tuple->origin : ORIGIN_NONE,
                                        arena_copy_text(&query->arena, reason),
                                        query_describe(query, step->inputs[input], tuple->fields)});
    }
}

static bool start_runner(struct query *query, struct runner *runner, struct error *err) {
    const struct step *step = runner->step;
    const struct query_host *host = &query->host;
    if (step_keeps_state(step)) {
        struct state *state = host->state_of != NULL ? host->state_of(host->context, step)
                                                     : states_open(query->own_states, step->meaning);
        runner->stage = stateful_stage_create(step, state);
    } else if (step->kind == STEP_SCAN) {
        return (runner->scan = scan_create(step, err)) != NULL;
    } else if (step->kind == STEP_LOOKUP) {
        return (runner->stage = lookup_stage_create(step, host->cancel, err)) != NULL;
    } else if (step->kind != STEP_UNION && step->kind != STEP_SINK) {
        runner->stage = stateless_stage_create(step);
    }
    return true;
}

/* A union keeps the order of the records, and a lookup bounds what it finds by the size of a round. */
static bool needs_rows_at_once(const struct runner *runner) {
    return runner->step->kind == STEP_UNION || runner->step->kind == STEP_LOOKUP ||
           (runner->stage != NULL && runner->stage->keeps_time);
}

/* GROUP BY holds its rows back, which no step from there on may mind. A window's rows are due when they are. */
static void choose_holders(struct query *query) {
    bool *minds = arena_zeroed(&query->arena, query->plan->step_count, sizeof *minds);
    for (size_t number = query->plan->step_count; number-- > 0;) {
        const struct runner *runner = &query->runners[number];
        minds[number] |= needs_rows_at_once(runner);
        if (runner->stage != NULL) {
            runner->stage->may_hold = runner->step->kind == STEP_WINDOW_AGGREGATE || !minds[number];
        }
        for (size_t i = 0; i < runner->step->input_count; i++) {
            minds[runner->step->inputs[i]->number] |= minds[number];
        }
    }
}

struct query *query_create(const struct plan *plan, const struct query_host *host, struct error *err) {
    struct query *query = memory_allocate(1, sizeof *query);
    query->plan = plan;
    query->host = host != NULL ? *host : (struct query_host){0};
    query->round = (struct round){
        .evaluation = {.arena = &query->arena, .zone = plan->settings.zone, .err = &query->failure},
        .file = plan->file,
        .set_aside = set_aside,
        .context = query,
    };
    query->own_states =
        plan->keeps_state && query->host.state_of == NULL ? states_create(NULL, 0, (struct journal_limits){0}) : NULL;
    query->runners = memory_allocate(plan->step_count, sizeof *query->runners);
    for (size_t i = 0; i < plan->step_count; i++) {
        INVARIANT(plan->steps[i]->number == i);
        query->runners[i].step = plan->steps[i];
        if (!start_runner(query, &query->runners[i], err)) {
            query_destroy(query);
            return NULL;
        }
    }
    event_time_set_up(query);
    choose_holders(query);
    return query;
}

void query_destroy(struct query *query) {
    if (query == NULL) {
        return;
    }
    for (struct runner *runner = query->runners; runner < query->runners + query->plan->step_count; runner++) {
        if (runner->stage != NULL) {
            runner->stage->calls->destroy(runner->stage);
        }
        scan_destroy(runner->scan);
        tuples_release(&runner->out);
        free(runner->clocks);
    }
    states_destroy(query->own_states);
    evaluation_release(&query->round.evaluation);
    arena_release(&query->arena);
    tuples_release(&query->stamped);
    free(query->asides.items);
    free(query->clocks);
    free(query->runners);
    free(query);
}

static void start_round(struct query *query, const struct query_record *records, size_t count, int64_t now_ms) {
    arena_reset(&query->arena);
    if (query->own_states != NULL) {
        states_trim(query->own_states);
    }
    for (size_t i = 0; i < query->plan->step_count; i++) {
        query->runners[i].out.count = 0;
    }
    query->records = records;
    query->record_count = count;
    query->verdicts = arena_zeroed(&query->arena, count, sizeof *query->verdicts);
    query->has_verdicts = false;
    query->asides.count = 0;
    query->round.evaluation.now_ms = now_ms;
    query->round.evaluation.watermark_ms = WATERMARK_NONE;
}

static bool read_record(struct query *query, struct runner *runner, uint32_t origin, struct error *err) {
    const struct record *record = &query->records[origin].record;
    size_t first = runner->out.count;
    enum scan_outcome outcome = scan_read(runner->scan, record, origin, &query->arena, &runner->out, err);
    if (outcome == SCAN_FAILED) {
        if (err->kind != ERROR_BAD_RECORD) {
            return error_prefix(err, "%s[%d] offset %lld", record->topic, record->partition, (long long)record->offset);
        }
        query_refuse(query, origin, err->message);
        return true;
    }
    if (outcome == SCAN_TOLERATED) {
        query->verdicts[origin].tolerated = arena_copy_text(&query->arena, err->message);
        query->has_verdicts = true;
    }
    if (runner->clock_count > 0 && !event_time_read(query, runner, first)) {
        runner->out.count = first;
        if (outcome != SCAN_TOLERATED) {
            query_refuse(query, origin, query->failure.message);
        }
    }
    return true;
}

static bool run_scan(struct query *query, struct runner *runner, struct error *err) {
    const char *topic = NULL;
    bool is_read = false;
    for (uint32_t origin = 0; origin < query->record_count; origin++) {
        if (query->records[origin].record.topic != topic) {
            topic = query->records[origin].record.topic;
            is_read = scan_reads_topic(runner->scan, topic);
        }
        if (is_read && !read_record(query, runner, origin, err)) {
            return false;
        }
    }
    return true;
}

static struct runner *input_of(const struct query *query, const struct step *step, size_t index) {
    return &query->runners[step->inputs[index]->number];
}

static void run_union(struct query *query, struct runner *runner) {
    const struct step *step = runner->step;
    const struct tuples **inputs =
        (const struct tuples **)arena_zeroed(&query->arena, step->input_count, sizeof(void *));
    for (size_t i = 0; i < step->input_count; i++) {
        struct runner *input = input_of(query, step, i);
        /* No operator has held the watermark of these back. */
        for (size_t j = 0; step->is_after_state && !input->step->is_after_state && j < input->out.count; j++) {
            input->out.items[j].watermark_ms = WATERMARK_END;
        }
        inputs[i] = &input->out;
    }
    union_merge(inputs, step->input_count, &runner->out);
}

/* The right side of a join goes first: it is the one that a left row may have to find. */
static bool run_step(struct query *query, struct runner *runner, struct error *err) {
    if (runner->step->kind == STEP_UNION) {
        run_union(query, runner);
    }
    for (size_t i = runner->step->input_count; runner->stage != NULL && i-- > 0;) {
        const struct runner *input = input_of(query, runner->step, i);
        bool must_let_go = runner->stage->held_bytes > 0 && !query->round.allows_holding;
        if ((input->out.count > 0 || must_let_go) &&
            !runner->stage->calls->push(runner->stage, &query->round, i, event_time_stamp(query, runner, input),
                                        &runner->out, err)) {
            return false;
        }
    }
    return true;
}

bool query_read(struct query *query, const struct query_record *records, size_t count, int64_t now_ms,
                struct error *err) {
    INVARIANT(query->next_advanced == 0);
    start_round(query, records, count, now_ms);
    event_time_start_round(query);
    for (struct runner *runner = query->runners; runner < query->runners + query->plan->step_count; runner++) {
        if (!runner->step->is_after_state && !(runner->scan != NULL ? run_scan : run_step)(query, runner, err)) {
            return false;
        }
    }
    return true;
}

static void withdraw(const struct query *query, struct tuples *tuples, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < tuples->count; i++) {
        uint32_t origin = tuples->items[i].origin;
        if (origin < count && query->verdicts[origin].problem == NULL) {
            tuples->items[kept++] = tuples->items[i];
        }
    }
    tuples->count = kept;
}

static void apply_verdicts(struct query *query, size_t count) {
    for (size_t i = 0; i < query->plan->step_count; i++) {
        withdraw(query, &query->runners[i].out, count);
    }
    for (uint32_t origin = 0; origin < count; origin++) {
        const struct verdict *verdict = &query->verdicts[origin];
        if (verdict->problem != NULL) {
            add_aside(query, (struct aside){.kind = ASIDE_BAD_RECORD, .origin = origin, .reason = verdict->problem});
        } else if (verdict->tolerated != NULL) {
            add_aside(query, (struct aside){.kind = ASIDE_TOLERATED, .origin = origin, .reason = verdict->tolerated});
        }
    }
}

static void count_rows(const struct query *query) {
    for (size_t number = 0; query->host.figures != NULL && number < query->plan->step_count; number++) {
        const struct step *step = query->runners[number].step;
        size_t taken = 0;
        for (size_t i = 0; i < step->input_count; i++) {
            taken += input_of(query, step, i)->out.count;
        }
        struct step_figures *figures = &query->host.figures[number];
        atomic_fetch_add_explicit(&figures->rows_in, taken, memory_order_relaxed);
        atomic_fetch_add_explicit(&figures->rows_out, query->runners[number].out.count, memory_order_relaxed);
    }
}

static bool run_after_state(struct query *query, struct error *err) {
    for (struct runner *runner = query->runners; runner < query->runners + query->plan->step_count; runner++) {
        if (runner->step->is_after_state && !run_step(query, runner, err)) {
            return false;
        }
    }
    count_rows(query);
    return true;
}

bool query_keep(struct query *query, size_t count, struct error *err) {
    if (query->has_verdicts || count < query->record_count) {
        apply_verdicts(query, count);
    }
    event_time_pass(query, count);
    return run_after_state(query, err);
}

void query_allow_holding(struct query *query, bool is_allowed) {
    query->round.allows_holding = is_allowed;
}

size_t query_held_bytes(const struct query *query) {
    size_t bytes = 0;
    for (size_t i = 0; i < query->plan->step_count; i++) {
        bytes += query->runners[i].stage != NULL ? query->runners[i].stage->held_bytes : 0;
    }
    return bytes;
}

bool query_end_holding(struct query *query, struct error *err) {
    query_allow_holding(query, false);
    start_round(query, NULL, 0, query->round.evaluation.now_ms);
    return run_after_state(query, err);
}

static bool advance_step(struct query *query, struct runner *runner, bool drains, bool *is_done, struct error *err) {
    int64_t time_ms = drains ? WATERMARK_END : event_time_of(query, runner);
    runner->watermark_ms = MAX(runner->watermark_ms, time_ms);
    int64_t passed_ms = runner->watermark_ms;
    if (runner->stage != NULL && runner->stage->calls->advance != NULL &&
        !runner->stage->calls->advance(runner->stage, &query->round, runner->watermark_ms, &runner->out, &passed_ms,
                                       is_done, err)) {
        return false;
    }
    runner->passed_ms = *is_done ? passed_ms : runner->passed_ms;
    return true;
}

/* A step is advanced only once those before it are done, and has by then taken all that they gave. */
bool query_advance(struct query *query, int64_t now_ms, bool drains, bool *is_done, struct error *err) {
    size_t first = query->next_advanced;
    start_round(query, NULL, 0, first > 0 ? query->round.evaluation.now_ms : now_ms);
    *is_done = true;
    for (size_t number = first; number < query->plan->step_count; number++) {
        struct runner *runner = &query->runners[number];
        if (!run_step(query, runner, err)) {
            return false;
        }
        if (*is_done) {
            if (!advance_step(query, runner, drains, is_done, err)) {
                return false;
            }
            query->next_advanced = *is_done ? 0 : number;
        }
        for (size_t i = 0; i < runner->out.count; i++) {
            runner->out.items[i].origin = ORIGIN_NONE;
        }
    }
    count_rows(query);
    return true;
}

const struct tuples *query_results(const struct query *query, const struct step *sink) {
    return &input_of(query, sink, 0)->out;
}

const struct asides *query_asides(const struct query *query) {
    return &query->asides;
}

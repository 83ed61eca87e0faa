/* A row is judged by the watermark as it stood just before its record, so where rounds begin and end makes none late.
 */
#include "query/runner.h"

static void add_clock(struct runner *runner, size_t clock) {
    for (size_t i = 0; i < runner->clock_count; i++) {
        if (runner->clocks[i] == clock) {
            return;
        }
    }
    runner->clocks = memory_resize(runner->clocks, runner->clock_count + 1, sizeof *runner->clocks);
    runner->clocks[runner->clock_count++] = clock;
}

void event_time_set_up(struct query *query) {
    query->clocks = memory_allocate(query->plan->step_count, sizeof *query->clocks);
    for (size_t number = 0; number < query->plan->step_count; number++) {
        struct runner *runner = &query->runners[number];
        const struct step *step = runner->step;
        runner->watermark_ms = runner->passed_ms = WATERMARK_NONE;
        if (step->kind == STEP_SCAN && step->scan.watermark != NULL) {
            add_clock(runner, query->clock_count);
            query->clocks[query->clock_count++] = (struct event_clock){step, WATERMARK_NONE};
        }
        for (size_t i = 0; i < step->input_count; i++) {
            const struct runner *input = &query->runners[step->inputs[i]->number];
            for (size_t j = 0; j < input->clock_count; j++) {
                add_clock(runner, input->clocks[j]);
            }
        }
    }
}

static int64_t read_clock(struct query *query, size_t index) {
    struct event_clock *clock = &query->clocks[index];
    if (query->host.event_time != NULL) {
        clock->now_ms = query->host.event_time(query->host.context, clock->scan);
    }
    return clock->now_ms;
}

void event_time_start_round(struct query *query) {
    size_t count = query->record_count * query->clock_count;
    query->marks_ms = arena_allocate(&query->arena, count * sizeof *query->marks_ms);
    for (size_t i = 0; i < count; i++) {
        query->marks_ms[i] = WATERMARK_NONE;
    }
    for (size_t i = 0; i < query->clock_count; i++) {
        (void)read_clock(query, i);
    }
}

bool event_time_read(struct query *query, struct runner *scan, size_t first) {
    const struct scan_step *step = &scan->step->scan;
    struct evaluation *evaluation = &query->round.evaluation;
    size_t clock = scan->clocks[0];
    for (size_t i = first; i < scan->out.count; i++) {
        struct tuple *tuple = &scan->out.items[i];
        tuple->watermark_ms = evaluation->watermark_ms = query->clocks[clock].now_ms;
        evaluation->row = tuple->fields;
        evaluation->failed = NULL;
        struct datum spare;
        struct datum *time =
            step->gives_time ? (struct datum *)&tuple->fields[step->source->table->watermark_column] : &spare;
        struct datum mark = DATUM_NULL;
        bool is_read = expr_evaluate(step->time, evaluation, time) &&
                       (time->is_null || step->delay_ms > 0 || expr_evaluate(step->watermark, evaluation, &mark));
        if (tuple->sign < 0 && (!is_read || time->is_null)) {
            continue; /* It may hold nothing but a key. */
        }
        if (!is_read) {
            return evaluation_explain(evaluation, query->plan->file);
        }
        if (time->is_null) {
            const struct declared *table = step->source->table;
            return error_set(evaluation->err, ERROR_BAD_RECORD,
                             "%s.%s is NULL, but it is the time of the WATERMARK. Send it, or compute the column with "
                             "COALESCE",
                             table->name, table->columns[table->watermark_column].name);
        }
        int64_t *highest_ms = &query->marks_ms[tuple->origin * query->clock_count + clock];
        if (step->delay_ms > 0) {
            *highest_ms = MAX(*highest_ms, datum_epoch_ms(*time) - step->delay_ms);
        } else if (!mark.is_null) {
            *highest_ms = MAX(*highest_ms, datum_epoch_ms(mark));
        }
    }
    return true;
}

void event_time_pass(struct query *query, size_t count) {
    const struct query_host *host = &query->host;
    for (size_t c = 0; c < query->clock_count; c++) {
        struct event_clock *clock = &query->clocks[c];
        for (size_t i = 0; i < count; i++) {
            int64_t *mark_ms = &query->marks_ms[i * query->clock_count + c];
            int64_t given_ms = *mark_ms;
            *mark_ms = clock->now_ms;
            if (given_ms == WATERMARK_NONE || query->verdicts[i].problem != NULL) {
                continue;
            }
            clock->now_ms = host->note_watermark != NULL ? host->note_watermark(host->context, clock->scan,
                                                                                query->records[i].partition, given_ms)
                                                         : MAX(clock->now_ms, given_ms);
        }
    }
}

const struct tuples *event_time_stamp(struct query *query, const struct runner *runner, const struct runner *input) {
    if (runner->clock_count == 0 || !(step_keeps_state(runner->step) || runner->step->reads_watermark)) {
        return &input->out;
    }
    bool may_be_held_back = input->step->is_after_state && input->clock_count > 0;
    size_t count = input->out.count;
    query->stamped.count = 0;
    struct tuple *stamped = tuples_extend(&query->stamped, count);
    /* A clock at a time, each lowering what the last has left. */
    const struct tuple *from = input->out.items;
    for (size_t c = 0; c < runner->clock_count; c++, from = stamped) {
        bool has_bound = c > 0 || may_be_held_back;
        const int64_t *marks_ms = &query->marks_ms[runner->clocks[c]];
        size_t stride = query->clock_count;
        int64_t reached_ms = runner->watermark_ms;
        for (size_t i = 0; i < count; i++) {
            int64_t time_ms = from[i].origin != ORIGIN_NONE ? marks_ms[from[i].origin * stride] : WATERMARK_NONE;
            time_ms = has_bound ? MIN(time_ms, from[i].watermark_ms) : time_ms;
            stamped[i] = from[i];
            stamped[i].watermark_ms = MAX(time_ms, reached_ms);
        }
    }
    return &query->stamped;
}

/* An input with no watermark holds nothing back: no step after it can depend on its time. */
int64_t event_time_of(struct query *query, const struct runner *runner) {
    if (runner->clock_count == 0) {
        return WATERMARK_NONE;
    }
    int64_t least_ms = runner->scan != NULL ? read_clock(query, runner->clocks[0]) : WATERMARK_END;
    for (size_t i = 0; i < runner->step->input_count; i++) {
        const struct runner *input = &query->runners[runner->step->inputs[i]->number];
        least_ms = input->clock_count > 0 ? MIN(least_ms, input->passed_ms) : least_ms;
    }
    return least_ms;
}

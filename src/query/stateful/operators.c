#include "query/stateful/operators.h"

#include "query/stateful/keeper.h"

static bool keeps_one_row(const struct step *step) {
    const struct rank_step *rank = &step->rank;
    return rank->kind == RANK_ROW_NUMBER && rank->first == 1 && rank->last == 1 && !rank->is_windowed &&
           step->inputs[0]->changes == CHANGES_APPEND;
}

static struct stage *create(const struct step *step, struct state *state) {
    switch (step->kind) {
    case STEP_AGGREGATE:
        return aggregate_stage_create(step, state);
    case STEP_WINDOW_AGGREGATE:
        return !step->aggregate.is_windowed_already && step->aggregate.window.kind == WINDOW_SESSION
                   ? session_stage_create(step, state)
                   : window_aggregate_stage_create(step, state);
    case STEP_RANK:
        return keeps_one_row(step) ? deduplicate_stage_create(step, state) : top_stage_create(step, state);
    case STEP_JOIN:
        return step->join.time == JOIN_ALWAYS    ? join_stage_create(step, state)
               : step->join.time == JOIN_VERSION ? version_join_stage_create(step, state)
                                                 : interval_join_stage_create(step, state);
    case STEP_OVER:
        return over_stage_create(step, state);
    case STEP_NORMALIZE:
        return deduplicate_stage_create(step, state);
    case STEP_RECALL:
        return recall_stage_create(step, state);
    default:
        return top_stage_create(step, state);
    }
}

struct stage *stateful_stage_create(const struct step *step, struct state *state) {
    INVARIANT(step_keeps_state(step));
    struct stage *stage = create(step, state);
    stage->keeps_time = step->ttl_ms > 0 || step->kind == STEP_OVER || ((struct keeper *)stage)->timers.fire != NULL;
    return stage;
}

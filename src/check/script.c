/* What only a script can get wrong: state that is never freed, totals that start short, and the tables that it looks
 * up. */
#include "check/checkup.h"
#include "query/lookup/lookup.h"

/* A scan before the step that may start after its topic's first record, or NULL. */
static const struct connector *late_starter(const struct plan *plan, const struct step *step, struct arena *arena) {
    bool *is_before = arena_zeroed(arena, plan->step_count, sizeof *is_before);
    is_before[step->number] = true;
    for (size_t number = step->number + 1; number-- > 0;) {
        const struct step *earlier = plan->steps[number];
        for (size_t i = 0; is_before[number] && i < earlier->input_count; i++) {
            is_before[earlier->inputs[i]->number] = true;
        }
        if (is_before[number] && earlier->kind == STEP_SCAN &&
            earlier->scan.source->source.start.kind == POSITION_GROUP) {
            return earlier->scan.source;
        }
    }
    return NULL;
}

/* Whether some of its rows have passed through no state. */
static bool has_raw_rows(const struct step *step) {
    bool has = !step->is_after_state;
    for (size_t i = 0; !has && !step_keeps_state(step) && i < step->input_count; i++) {
        has = has_raw_rows(step->inputs[i]);
    }
    return has;
}

static bool is_first_with_state(const struct step *step) {
    bool is_first = false;
    for (size_t i = 0; i < step->input_count; i++) {
        is_first |= has_raw_rows(step->inputs[i]) || step->inputs[i]->kind == STEP_NORMALIZE;
    }
    return is_first || step->kind == STEP_AGGREGATE;
}

static void check_state(struct checkup *checkup, const struct step *step) {
    const struct job *job = checkup->job;
    if (step_grows_for_ever(step)) {
        checkup_note(checkup, VERDICT_WARNING, "state",
                     "%s:%zu: the state of its %s grows for ever, by a row in lockstep_state for each new key. If old "
                     "keys may be forgotten, SET 'table.exec.state.ttl'",
                     job->path, step->line, step_name(step));
    }
    const struct connector *source = late_starter(job->plan, step, &checkup->arena);
    if (source != NULL && checkup->stored.count == 0 && is_first_with_state(step)) {
        checkup_note(checkup, VERDICT_WARNING, "state",
                     "%s:%zu: on the first run %s starts at its group's offsets, but its %s starts with no state, so "
                     "%s what the group has read. To count everything, set 'scan.startup.mode' = 'earliest-offset'",
                     job->path, step->line, source->table->name, step_name(step),
                     step->kind == STEP_WINDOW_AGGREGATE ? "the first windows are short of"
                     : step->kind == STEP_AGGREGATE      ? "its totals replace the stored ones and are short of"
                                                         : "it knows nothing of");
    }
}

void check_script(struct checkup *checkup, bool is_offline) {
    const struct plan *plan = checkup->job->plan;
    for (size_t number = 0; number < plan->step_count; number++) {
        const struct step *step = plan->steps[number];
        struct error err = {0};
        if (step_keeps_state(step)) {
            check_state(checkup, step);
        } else if (step->kind == STEP_LOOKUP && !is_offline && !lookup_check(step, &err)) {
            checkup_note_error(checkup, "lookup", &err);
        }
    }
}

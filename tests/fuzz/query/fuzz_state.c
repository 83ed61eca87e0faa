/* An operator goes on from any stored bytes, or says that its state is damaged.
 *
 * The first byte picks the query. Each three after it are a change: which key, which of its value's bytes, and to what.
 */
#include "query/stateful_cases.h"
#include "support/world.h"

enum {
    RECORDS_BEFORE = 45,
    RECORDS_AFTER = 15
};

static void spoil(struct stateful_run *run, struct state *state, const uint8_t *change) {
    struct state_entry entries[UINT8_MAX];
    size_t count = stateful_entries(state, entries, COUNT_OF(entries));
    if (count > 0) {
        struct state_entry entry = entries[change[0] % count];
        char *value = arena_zeroed(&run->arena, entry.value.length + 1, 1);
        size_t place = change[1] % (entry.value.length + 1);
        memcpy(value, entry.value.bytes, entry.value.length);
        value[place] = (char)change[2];
        state_put(state, arena_copy(&run->arena, entry.key), (struct slice){value, MAX(entry.value.length, place + 1)});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct world world;
    static struct job *jobs[COUNT_OF(stateful_cases)];
    if (size == 0 || size > 64) {
        return -1;
    }
    size_t chosen = data[0] % COUNT_OF(jobs);
    if (world.count == 0) {
        make_world(&world, 1, 4500);
    }
    if (jobs[chosen] == NULL) {
        jobs[chosen] = stateful_plan("", stateful_cases[chosen].select);
    }
    const struct plan *plan = jobs[chosen]->plan;
    struct stateful_run run;
    stateful_open(&run, jobs[chosen], 1 << 20);
    run.trusts_minuses = true;
    INVARIANT(stateful_push(&run, world.records, RECORDS_BEFORE));
    for (size_t number = 0; number < plan->step_count; number++) {
        for (size_t at = 1; step_keeps_state(plan->steps[number]) && at + 3 <= size; at += 3) {
            spoil(&run, states_open(run.states, plan->steps[number]->meaning), data + at);
        }
    }
    INVARIANT(
        (stateful_push(&run, world.records + RECORDS_BEFORE, RECORDS_AFTER) && stateful_advance(&run, true, false)) ||
        strstr(run.err.message, "is damaged") != NULL);
    stateful_close(&run);
    return 0;
}

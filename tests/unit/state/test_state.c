/* The cache against a plain model, and the rules of watermarks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "state/memory_backing.h"
#include "state/watermarks.h"

#include <cmocka.h>

/* The keys are all the words of up to three of these letters, in order. */
static const char LETTERS[] = {0, 1, 'a', (char)0xff};

enum {
    KEY_COUNT = 1 + 4 * (1 + 4 * (1 + 4)),
    STATE_COUNT = 2
};

static const struct journal_limits NO_JOURNAL;

struct contents {
    int values[STATE_COUNT][KEY_COUNT]; /* 0 where absent. */
};

struct world {
    uint64_t seed;
    uint64_t random;
    char key_bytes[KEY_COUNT][3];
    struct slice keys[KEY_COUNT];
    struct backing *backing;
    struct states *states;
    struct contents now;
    struct contents sealed;
    struct contents committed;
    struct state_changes *waiting; /* Seals that the writer has yet to take. */
    struct state_changes *in_flight;
    uint64_t unheard_seal;
};

static size_t below(struct world *world, size_t limit) {
    world->random = world->random * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(world->random >> 33U) % limit;
}

static void list_keys(struct world *world) {
    size_t count = 0;
    for (size_t digits = 0; digits < 125; digits++) {
        size_t places[] = {digits / 25, digits / 5 % 5, digits % 5};
        size_t length = (size_t)(places[0] > 0) + (places[1] > 0) + (places[2] > 0);
        if ((places[0] == 0 && length > 0) || (places[1] == 0 && length > 1)) {
            continue;
        }
        for (size_t i = 0; i < length; i++) {
            world->key_bytes[count][i] = LETTERS[places[i] - 1];
        }
        world->keys[count] = (struct slice){world->key_bytes[count], length};
        count++;
    }
    assert_int_equal(count, KEY_COUNT);
}

/* Values differ in length, and some are empty. */
static struct slice value_of(int number) {
    static const char text[] = "the quick brown fox jumps over the lazy dog, and then over the fence as well";
    return number == 0 ? (struct slice){0} : (struct slice){text + number % 7, (size_t)(number % 60)};
}

static void check_value(const struct world *world, struct slice found, int number) {
    if ((found.bytes != NULL) != (number != 0) || !slice_equal(found, value_of(number))) {
        fail_msg("seed %llu: a wrong value", (unsigned long long)world->seed);
    }
}

static void check_scan(struct world *world, struct state *state, const int *values) {
    struct state_range range = {.prefix = world->keys[below(world, KEY_COUNT)], .is_reversed = below(world, 2) == 0};
    range.prefix.length = below(world, range.prefix.length + 1);
    if (slice_starts_with(JOURNAL_PREFIX, range.prefix)) {
        return;
    }
    range.after = below(world, 2) == 0 ? world->keys[below(world, KEY_COUNT)] : (struct slice){0};
    struct state_entry entries[KEY_COUNT];
    size_t most = 1 + below(world, below(world, 2) == 0 ? 3 : KEY_COUNT);
    size_t count = 0;
    struct error err;
    assert_true(state_scan(state, range, entries, most, &count, &err));
    size_t expected = 0;
    for (size_t i = 0; i < KEY_COUNT && expected < most; i++) {
        size_t k = range.is_reversed ? KEY_COUNT - 1 - i : i;
        int order = key_compare(world->keys[k], range.after) * (range.is_reversed ? -1 : 1);
        if (values[k] != 0 && slice_starts_with(world->keys[k], range.prefix) &&
            (range.after.bytes == NULL || order > 0)) {
            if (expected >= count || !slice_equal(entries[expected].key, world->keys[k])) {
                fail_msg("seed %llu: a scan gave a wrong key", (unsigned long long)world->seed);
            }
            check_value(world, entries[expected++].value, values[k]);
        }
    }
    assert_int_equal(count, expected);
}

static void use_state(struct world *world) {
    size_t which = below(world, STATE_COUNT);
    struct state *state = states_open(world->states, which + 1);
    int *values = world->now.values[which];
    size_t k = below(world, KEY_COUNT);
    size_t action = below(world, which == 0 || world->seed % 2 == 0 ? 20 : 14);
    struct slice value;
    struct error err;
    assert_true(action >= 8 || world->seed % 3 > 0 || state_get(state, world->keys[k], &value, &err));
    if (action < 6) {
        values[k] = 1 + (int)below(world, 1000);
        state_put(state, world->keys[k], value_of(values[k]));
    } else if (action < 8) {
        values[k] = 0;
        state_delete(state, world->keys[k]);
    } else if (action < 12) {
        assert_true(state_get(state, world->keys[k], &value, &err));
        check_value(world, value, values[k]);
    } else if (action < 14) {
        state_expect(state, world->keys[k]);
    } else if (action < 18) {
        check_scan(world, state, values);
    } else if (slice_starts_with(JOURNAL_PREFIX, world->keys[k])) {
        return;
    } else if (action < 19) {
        state_expect_prefix(state, world->keys[k]);
    } else {
        state_delete_prefix(state, world->keys[k]);
        for (size_t i = 0; i < KEY_COUNT; i++) {
            values[i] = slice_starts_with(world->keys[i], world->keys[k]) ? 0 : values[i];
        }
    }
}

static void restart(struct world *world) {
    states_destroy(world->states);
    state_changes_destroy(world->waiting);
    state_changes_destroy(world->in_flight);
    world->waiting = NULL;
    world->in_flight = NULL;
    world->unheard_seal = 0;
    world->now = world->sealed = world->committed;
    world->states = states_create(world->backing, below(world, 3) * below(world, 12000),
                                  (struct journal_limits){below(world, 3) * below(world, 12000), below(world, 12)});
    for (uint64_t meaning = 1; meaning <= STATE_COUNT; meaning++) {
        states_open(world->states, meaning);
    }
}

/* Where each key is read before it is written, the count takes in the journal exactly. */
static void check_count(const struct world *world) {
    size_t count = 0;
    for (size_t which = 0; which < STATE_COUNT; which++) {
        for (size_t k = 0; k < KEY_COUNT; k++) {
            count += world->committed.values[which][k] != 0;
        }
    }
    assert_uint_in_range(memory_backing_key_count(world->backing), world->seed % 3 > 0 ? 0 : count, count);
}

static void use_states(struct world *world) {
    size_t action = below(world, 40);
    if (action < 14) {
        states_trim(world->states);
    } else if (action < 26) {
        world->waiting = state_changes_join(world->waiting, states_seal(world->states));
        world->sealed = world->now;
        if (below(world, 3) == 0) {
            world->in_flight = state_changes_join(world->in_flight, world->waiting);
            world->waiting = NULL;
        }
    } else if (action < 32 && world->in_flight != NULL) {
        world->in_flight = state_changes_join(world->in_flight, world->waiting);
        world->waiting = NULL;
        world->unheard_seal = world->in_flight->seal;
        memory_backing_apply(world->backing, world->in_flight);
        world->in_flight = NULL;
        world->committed = world->sealed;
        check_count(world);
    } else if (action < 39) {
        states_note_commit(world->states, world->unheard_seal);
    } else if (below(world, 1 + world->seed % 5) == 0) {
        restart(world);
    }
}

static void any_cache_size_and_any_restart_give_what_a_plain_map_gives(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct world world = {.seed = seed, .random = seed, .backing = memory_backing_create()};
        list_keys(&world);
        restart(&world);
        for (size_t step = 0; step < 2000; step++) {
            (below(&world, 2 + seed % 9) == 0 ? use_states : use_state)(&world);
        }
        state_changes_destroy(world.waiting);
        state_changes_destroy(world.in_flight);
        states_destroy(world.states);
        memory_backing_destroy(world.backing);
    }
}

static struct slice numbered(char key[static 16], size_t group, size_t number) {
    return (struct slice){key, (size_t)snprintf(key, 16, "%03zu/%05zu", group % 1000, number % 100000)};
}

/* Enough rows that a fetch is cut short, with deletes that the backing has not had. */
static void long_ranges_are_read_in_pieces_and_announced_ones_together(void **unused) {
    (void)unused;
    struct backing *backing = memory_backing_create();
    struct states *states = states_create(backing, 1U << 20U, NO_JOURNAL);
    char key[16];
    struct error err;
    for (size_t i = 0; i < 3100; i++) {
        state_put(states_open(states, 1), numbered(key, i < 3000 ? 0 : i - 2999, i), SLICE("v"));
    }
    memory_backing_commit(backing, states);
    for (int is_reversed = 0; is_reversed < 2; is_reversed++) {
        states_destroy(states);
        states = states_create(backing, 1U << 16U, NO_JOURNAL);
        struct state *state = states_open(states, 1);
        for (size_t i = 1000; i < 2000; i++) {
            state_delete(state, numbered(key, 0, i));
        }
        struct state_range range = {.prefix = SLICE("000/"), .is_reversed = is_reversed};
        struct state_entry entry;
        size_t count = 0;
        for (size_t i = 0; i < 2000; i++) {
            size_t place = is_reversed ? 1999 - i : i;
            assert_true(state_scan(state, range, &entry, 1, &count, &err) && count == 1);
            range.after = numbered(key, 0, place < 1000 ? place : place + 1000);
            assert_true(slice_equal(entry.key, range.after));
            states_trim(states);
        }
        assert_true(state_scan(state, range, &entry, 1, &count, &err) && count == 0);
    }
    size_t queries = memory_backing_query_count(backing);
    for (size_t i = 0; i < 200; i++) {
        struct state_range range = {.prefix = {numbered(key, 1 + i % 100, 0).bytes, 4}};
        struct state_entry entries[2];
        size_t count = 0;
        if (i < 100) {
            state_expect_prefix(states_open(states, 1), range.prefix);
        } else {
            assert_true(state_scan(states_open(states, 1), range, entries, 2, &count, &err) && count == 1);
        }
    }
    assert_int_equal(memory_backing_query_count(backing), queries + 1);
    states_destroy(states);
    memory_backing_destroy(backing);
}

static void needless_work_is_left_out(void **unused) {
    (void)unused;
    struct backing *backing = memory_backing_create();
    struct states *states = states_create(backing, 1U << 16U, NO_JOURNAL);
    struct state *state = states_open(states, 1);
    char key[16];
    struct slice value;
    struct error err;
    for (size_t i = 0; i < 5000; i++) {
        assert_true(state_get(state, numbered(key, 0, i), &value, &err) && value.bytes == NULL);
        state_put(state, numbered(key, 0, i), SLICE("v"));
        memory_backing_commit(backing, states);
        assert_true(states_cached_bytes(states) <= 1U << 16U);
    }
    assert_int_equal(memory_backing_query_count(backing), 0);

    struct state_changes *changes = NULL;
    for (size_t i = 0; i < 10; i++) {
        state_put(state, SLICE("hot"), numbered(key, 0, i));
        state_put(state, numbered(key, 1, i), SLICE("brief"));
        changes = state_changes_join(changes, states_seal(states));
        state_delete(state, numbered(key, 1, i));
    }
    changes = state_changes_join(changes, states_seal(states));
    state_changes_sort(changes);
    assert_int_equal(changes->keys.count, 1);
    assert_true(slice_equal(state_change_value(changes->keys.items[0]), numbered(key, 0, 9)));
    state_changes_destroy(changes);
    states_destroy(states);
    memory_backing_destroy(backing);
}

static size_t commit_and_count_rows(struct backing *backing, struct states *states) {
    struct state_changes *changes = states_seal(states);
    size_t count = changes != NULL ? changes->keys.count : 0;
    memory_backing_apply(backing, changes);
    return count;
}

static void keys_that_keep_changing_get_rows_only_once_they_are_still(void **unused) {
    (void)unused;
    struct backing *backing = memory_backing_create();
    struct states *states = states_create(backing, 1U << 24U, (struct journal_limits){1U << 22U, 100});
    char key[16];
    char value[16];
    for (size_t seal = 0; seal < 30; seal++) {
        for (size_t i = 0; i < 6000; i++) {
            state_put(states_open(states, 1), numbered(key, 0, i), numbered(value, seal, i));
        }
        assert_int_equal(commit_and_count_rows(backing, states), 2); /* Pages. */
    }
    struct stored_journal stored = backing->calls->start(backing, 1).journal;
    assert_int_equal(stored.seal_count, 15);
    stored.seals[0].bytes--;
    assert_false(stored_journal_is_sound(&stored));
    buffer_release(&stored.records);

    states_destroy(states);
    states = states_create(backing, 1U << 24U, (struct journal_limits){1U << 22U, 100});
    struct slice found;
    struct error err;
    for (size_t i = 0; i < 6000; i++) {
        assert_true(state_get(states_open(states, 1), numbered(key, 0, i), &found, &err));
        assert_true(slice_equal(found, numbered(value, 29, i)));
    }
    size_t row_count = 0;
    for (size_t seal = 0; seal < 15; seal++) {
        for (size_t i = 0; i < 6000; i++) { /* The same value is no change. */
            state_put(states_open(states, 1), numbered(key, 0, i), numbered(value, 29, i));
        }
        row_count += commit_and_count_rows(backing, states);
        assert_int_equal(memory_backing_key_count(backing), 6000);
    }
    assert_int_equal(row_count, 6000);
    assert_int_equal(backing->calls->start(backing, 1).journal.seal_count, 0);
    states_destroy(states);
    memory_backing_destroy(backing);
}

/* Scan 0 reads the first two partitions, and scan 1 the third. */
static struct watermarks *two_scans(const struct positions *partitions, bool do_meet) {
    struct watermarks *watermarks = watermarks_create(2, partitions);
    watermarks_add_scan(watermarks, 0, 7, 0);
    watermarks_add_scan(watermarks, 1, 8, do_meet ? 0 : 1);
    for (size_t i = 0; i < partitions->count; i++) {
        watermarks_add_partition(watermarks, i / 2, i);
    }
    return watermarks;
}

static void the_slowest_partition_holds_time_back_until_it_is_idle(void **unused) {
    (void)unused;
    struct positions partitions = {0};
    for (int32_t i = 0; i < 3; i++) {
        positions_add(&partitions, i < 2 ? "a" : "b", i % 2);
    }
    struct watermarks *apart = two_scans(&partitions, false);
    assert_true(watermarks_note(apart, 0, 0, 50) == INT64_MIN);
    assert_true(watermarks_note(apart, 0, 1, -20) == -20);
    assert_int_equal(watermarks_note(apart, 0, 1, 90), 50);
    assert_true(watermarks_pass_idle(apart, (bool[]){true, false, true}, false));
    assert_int_equal(watermarks_note(apart, 0, 1, 200), 90);
    assert_true(watermarks_of(apart, 1) == INT64_MIN);

    struct state *state = state_create_in_memory();
    struct error err;
    watermarks_end(apart);
    watermarks_save(apart, state);
    struct watermarks *met = two_scans(&partitions, true);
    assert_true(watermarks_load(met, state, &err));
    assert_int_equal(watermarks_note(met, 0, 0, 300), 90);
    assert_int_equal(watermarks_note(met, 1, 2, 500), 200);
    assert_true(watermarks_pass_idle(met, (bool[]){true, true, true}, false));
    assert_int_equal(watermarks_of(met, 0), 500);
    assert_false(watermarks_pass_idle(met, (bool[]){true, true, true}, true));
    state_destroy(state);
    watermarks_destroy(apart);
    watermarks_destroy(met);
    positions_release(&partitions);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_cache_size_and_any_restart_give_what_a_plain_map_gives),
        cmocka_unit_test(long_ranges_are_read_in_pieces_and_announced_ones_together),
        cmocka_unit_test(needless_work_is_left_out),
        cmocka_unit_test(keys_that_keep_changing_get_rows_only_once_they_are_still),
        cmocka_unit_test(the_slowest_partition_holds_time_back_until_it_is_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Writers append in whichever way is faster, and a baton that is never passed stops nobody. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/clock.h"
#include "write/baton.h"

/* Of 1,000 spells, whose rates are up to a tenth off. */
static int count_in_turn(struct baton_choice *choice, double rate_in_turn, double rate_at_once) {
    unsigned seed = 1;
    int count = 0;
    for (int i = 0; i < 1000; i++) {
        count += choice->is_in_turn;
        double noise = 0.9 + rand_r(&seed) % 200 / 1000.0;
        baton_choice_note_spell(choice, noise * (choice->is_in_turn ? rate_in_turn : rate_at_once));
    }
    return count;
}

static void the_faster_way_is_kept_and_the_other_is_seldom_tried(void **state) {
    (void)state;
    struct baton_choice choice = {0};
    assert_true(count_in_turn(&choice, 130, 100) > 980);
    choice = (struct baton_choice){.is_in_turn = true};
    assert_true(count_in_turn(&choice, 100, 130) < 20);
}

static void a_change_is_noticed_however_long_one_way_has_won(void **state) {
    (void)state;
    struct baton_choice choice = {0};
    (void)count_in_turn(&choice, 130, 100);
    assert_true(count_in_turn(&choice, 100, 130) < 150);
}

static void a_holder_that_is_stuck_is_waited_for_once(void **state) {
    (void)state;
    struct baton baton;
    baton_init(&baton);
    baton.choice.is_in_turn = true;
    int64_t before_ms = clock_steady_ms();
    struct baton_ticket stuck = baton_take(&baton);
    struct baton_ticket next = baton_take(&baton);
    assert_true(clock_steady_ms() - before_ms >= 99);
    baton_pass(&baton, next, 1);
    assert_int_equal(baton.held_until_us, 0);

    next = baton_take(&baton);
    baton_pass(&baton, stuck, 1);
    assert_int_not_equal(baton.held_until_us, 0);
    baton_pass(&baton, next, 1);
    baton_release(&baton);
}

static void a_statement_counts_only_for_the_way_in_which_it_began(void **state) {
    (void)state;
    struct baton baton;
    baton_init(&baton);
    struct baton_ticket earlier = baton_take(&baton);
    while (!baton.choice.is_trial) {
        struct baton_ticket ticket = baton_take(&baton);
        baton.shared_us += 20000;
        baton_pass(&baton, ticket, 100);
    }
    baton_pass(&baton, earlier, 100);
    assert_int_equal(baton.spell_rows, 0);
    baton_pass(&baton, baton_take(&baton), 7);
    assert_int_equal(baton.spell_rows, 7);
    baton_release(&baton);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_faster_way_is_kept_and_the_other_is_seldom_tried),
        cmocka_unit_test(a_change_is_noticed_however_long_one_way_has_won),
        cmocka_unit_test(a_holder_that_is_stuck_is_waited_for_once),
        cmocka_unit_test(a_statement_counts_only_for_the_way_in_which_it_began),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A checkpoint waits for a low point only while windows close in quick succession, and never for long. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "deliver/ebb.h"

static struct ebb after_falls(int count) {
    struct ebb ebb = {0};
    for (int i = 0; i < count; i++) {
        ebb_note(&ebb, 9000);
        ebb_note(&ebb, i == 1 ? 1000 : 3000);
    }
    ebb_note(&ebb, 9000);
    return ebb;
}

static void nothing_waits_unless_what_is_held_falls_often(void **state) {
    (void)state;
    struct ebb ebb = after_falls(7);
    assert_false(ebb_awaits(&ebb, 5000, 1000));
    ebb = after_falls(20);
    ebb_note(&ebb, 0);
    assert_false(ebb_awaits(&ebb, 5000, 1000));
}

static void the_wait_ends_near_the_lowest_point(void **state) {
    (void)state;
    struct ebb ebb = after_falls(8);
    assert_true(ebb_awaits(&ebb, 5000, 1000));
    ebb_note(&ebb, 3000);
    assert_true(ebb_awaits(&ebb, 5010, 1000));
    ebb_note(&ebb, 1500);
    assert_false(ebb_awaits(&ebb, 5020, 1000));
    ebb_note(&ebb, 9000);
    assert_false(ebb_awaits(&ebb, 6000, 1000));
}

static void it_lasts_a_quarter_of_the_interval_and_of_a_second_at_most(void **state) {
    (void)state;
    static const int64_t cases[][2] = {{100, 25}, {1000, 250}, {60000, 250}};
    for (size_t i = 0; i < 3; i++) {
        struct ebb ebb = after_falls(8);
        assert_true(ebb_awaits(&ebb, 5000, cases[i][0]));
        assert_true(ebb_awaits(&ebb, 5000 + cases[i][1] - 1, cases[i][0]));
        assert_false(ebb_awaits(&ebb, 5000 + cases[i][1], cases[i][0]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_waits_unless_what_is_held_falls_often),
        cmocka_unit_test(the_wait_ends_near_the_lowest_point),
        cmocka_unit_test(it_lasts_a_quarter_of_the_interval_and_of_a_second_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

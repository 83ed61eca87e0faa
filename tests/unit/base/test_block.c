/* Every processor finds the same bytes in a block. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/block.h"

static void each_negative_byte_gives_its_bit(void **state) {
    (void)state;
    for (unsigned bits = 0; bits < 1U << BLOCK_BYTES; bits++) {
        char bytes[BLOCK_BYTES];
        for (unsigned i = 0; i < BLOCK_BYTES; i++) {
            bytes[i] = (char)((bits >> i & 1) << 7 | (bits * 31 + i * 7) % 128);
        }
        assert_int_equal(block_bits(block_load(bytes)), bits);
        assert_int_equal(block_bits_by_words(block_load(bytes)), bits);
    }
}

static void a_range_is_told_from_all_other_bytes(void **state) {
    (void)state;
    static const signed char ranges[][2] = {{'0', '9'}, {'!', 0x7F}, {0, '\n'}};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
        for (int byte = INT8_MIN; byte <= INT8_MAX; byte++) {
            block marks = block_outside((block){(signed char)byte}, ranges[i][0], ranges[i][1]);
            assert_int_equal(block_bits(marks) & 1, byte < ranges[i][0] || byte > ranges[i][1]);
        }
    }
}

/* A word's halves are worked out apart, so each is given all its values. */
static void a_word_has_the_digits_that_printf_gives(void **state) {
    (void)state;
    for (uint32_t half = 0; half < 10000; half++) {
        uint32_t number = half * 10000 + half * 7919 % 10000;
        char expected[16];
        char found[sizeof(uint64_t)];
        snprintf(expected, sizeof expected, "%08u", number);
        word_store(found, word_of_digits(number) | word_of_each('0'));
        assert_memory_equal(found, expected, sizeof found);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_negative_byte_gives_its_bit),
        cmocka_unit_test(a_range_is_told_from_all_other_bytes),
        cmocka_unit_test(a_word_has_the_digits_that_printf_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

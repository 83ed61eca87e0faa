/* Every processor finds the same bytes in a block. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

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

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_negative_byte_gives_its_bit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

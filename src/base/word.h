/* Tests on eight bytes of text at once. A mark is the high bit of a byte, and only a word's first one can be trusted.
 */
#ifndef LOCKSTEP_BASE_WORD_H
#define LOCKSTEP_BASE_WORD_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t word_of_each(uint8_t byte) {
    return UINT64_C(0x0101010101010101) * byte;
}

/* The first byte is the lowest. */
static inline uint64_t word_load(const char *at) {
    uint64_t word = 0;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

static inline void word_store(char *at, uint64_t word) {
    word = htole64(word);
    memcpy(at, &word, sizeof word);
}

static inline uint64_t word_mark_non_digits(uint64_t word) {
    word ^= word_of_each('0');
    return ((word + word_of_each(0x80 - 10)) | word) & word_of_each(0x80);
}

/* Of its first `count` bytes, one to eight digits. Each step joins neighbours. */
static inline uint32_t word_digits_value(uint64_t word, unsigned count) {
    word = (word ^ word_of_each('0')) << (64 - 8 * count);
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    return (uint32_t)(word * 10000 + (word >> 32));
}

/* The reverse: the values of the eight digits of a number below 100,000,000. Each step divides all the parts at once.
 */
static inline uint64_t word_of_digits(uint32_t number) {
    uint64_t word = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t firsts = (word * 10486 >> 20) & UINT64_C(0x0000007F0000007F);
    word = firsts | (word - firsts * 100) << 16;
    firsts = (word * 103 >> 10) & UINT64_C(0x000F000F000F000F);
    return firsts | (word - firsts * 10) << 8;
}

/* Gives the end of the digits. It writes whole words, and so needs room for at least eight bytes. */
static inline char *word_put_digits(char *out, uint64_t number) {
    static const uint64_t WORD_BOUND = 100000000;
    uint32_t parts[3];
    size_t count = 0;
    for (; number >= WORD_BOUND; number /= WORD_BOUND) {
        parts[count++] = (uint32_t)(number % WORD_BOUND);
    }
    uint64_t digits = word_of_digits((uint32_t)number);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    word_store(out, digits >> 8 * zeros | word_of_each('0'));
    for (out += sizeof digits - zeros; count > 0; out += sizeof digits) {
        word_store(out, word_of_digits(parts[--count]) | word_of_each('0'));
    }
    return out;
}

#endif

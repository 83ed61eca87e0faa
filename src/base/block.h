/* Tests on sixteen bytes of text at once. Comparing a block gives -1 or 0 for each byte. Its bytes are signed. */
#ifndef LOCKSTEP_BASE_BLOCK_H
#define LOCKSTEP_BASE_BLOCK_H

#include "base/word.h"

enum {
    BLOCK_BYTES = 16
};

typedef signed char block __attribute__((vector_size(BLOCK_BYTES)));

static inline block block_load(const char *at) {
    block bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* Marks the bytes that are not from `least` to `most`, with one comparison. */
static inline block block_outside(block bytes, signed char least, signed char most) {
    typedef unsigned char wrapping __attribute__((vector_size(BLOCK_BYTES)));
    return (block)((wrapping)bytes + (unsigned char)(0x80 - least)) > (signed char)(most - least - 0x80);
}

/* For a processor that has no instruction for it. */
static inline unsigned block_bits_by_words(block marks) {
    unsigned bits = 0;
    for (unsigned at = 0; at < BLOCK_BYTES; at += sizeof(uint64_t)) {
        uint64_t high_bits = word_load((const char *)&marks + at) & word_of_each(0x80);
        bits |= (unsigned)(high_bits * UINT64_C(0x0002040810204081) >> 56) << at;
    }
    return bits;
}

/* A bit for each byte that is negative. The first byte's is the lowest. */
static inline unsigned block_bits(block marks) {
#ifdef __SSE2__
    typedef char plain_block __attribute__((vector_size(BLOCK_BYTES)));
    return (unsigned)__builtin_ia32_pmovmskb128((plain_block)marks);
#else
    return block_bits_by_words(marks);
#endif
}

#endif

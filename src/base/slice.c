#include "base/slice.h"

static int lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_space(char letter) {
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

bool slice_equal_fold(struct slice left, struct slice right) {
    if (left.length != right.length) {
        return false;
    }
    for (size_t i = 0; i < left.length; i++) {
        if (lower(left.bytes[i]) != lower(right.bytes[i])) {
            return false;
        }
    }
    return true;
}

bool slice_starts_with(struct slice slice, struct slice prefix) {
    return slice.length >= prefix.length && slice_equal((struct slice){slice.bytes, prefix.length}, prefix);
}

bool slice_ends_with(struct slice slice, struct slice suffix) {
    return slice.length >= suffix.length && slice_equal(slice_from(slice, slice.length - suffix.length), suffix);
}

struct slice slice_from(struct slice slice, size_t start) {
    size_t skipped = start < slice.length ? start : slice.length;
    return skipped == 0 ? slice : (struct slice){slice.bytes + skipped, slice.length - skipped};
}

struct slice slice_trim(struct slice slice) {
    while (slice.length > 0 && is_space(slice.bytes[0])) {
        slice = slice_from(slice, 1);
    }
    while (slice.length > 0 && is_space(slice.bytes[slice.length - 1])) {
        slice.length--;
    }
    return slice;
}

struct slice slice_take_last_part(struct slice *name) {
    const char *dot = name->length > 0 ? memrchr(name->bytes, '.', name->length) : NULL;
    struct slice part = dot != NULL ? slice_from(*name, (size_t)(dot - name->bytes) + 1) : *name;
    *name = dot != NULL ? (struct slice){name->bytes, (size_t)(dot - name->bytes)} : (struct slice){0};
    return part;
}

bool slice_to_integer(struct slice slice, int64_t *integer) {
    bool negative = slice.length > 0 && slice.bytes[0] == '-';
    struct slice digits = slice_from(slice, negative ? 1 : 0);
    int64_t total = 0;
    for (size_t i = 0; i < digits.length; i++) {
        int digit = digits.bytes[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, negative ? -digit : digit, &total)) {
            return false;
        }
    }
    *integer = total;
    return digits.length > 0;
}

uint64_t slice_hash(struct slice slice) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < slice.length; i++) {
        hash = (hash ^ (unsigned char)slice.bytes[i]) * 0x100000001b3U;
    }
    return hash;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    __extension__ unsigned __int128 product = (unsigned __int128)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64U);
}

inline uint64_t slice_mix(struct slice slice, uint64_t seed) {
    uint64_t hash = seed + slice.length;
    uint64_t word = 0;
    const unsigned char *bytes = (const unsigned char *)slice.bytes;
    if (slice.length > 0 && slice.length < sizeof(uint32_t)) {
        word = (uint64_t)bytes[0] << 16U | (uint64_t)bytes[slice.length / 2] << 8U | bytes[slice.length - 1];
    } else if (slice.length > 0 && slice.length < sizeof word) {
        uint32_t halves[2];
        memcpy(&halves[0], bytes, sizeof(uint32_t));
        memcpy(&halves[1], bytes + slice.length - sizeof(uint32_t), sizeof(uint32_t));
        word = (uint64_t)halves[0] << 32U | halves[1];
    } else if (slice.length > 0) {
        for (size_t i = 0; i + sizeof word < slice.length; i += sizeof word) {
            memcpy(&word, slice.bytes + i, sizeof word);
            hash = mix(hash, word);
        }
        memcpy(&word, slice.bytes + slice.length - sizeof word, sizeof word);
    }
    return mix(mix(hash, word), seed);
}

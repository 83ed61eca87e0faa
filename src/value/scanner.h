/* A cursor over text, for small parsers. It never reads past the end. */
#ifndef LOCKSTEP_VALUE_SCANNER_H
#define LOCKSTEP_VALUE_SCANNER_H

#include "base/slice.h"
#include "base/word.h"

struct scanner {
    const char *at;
    const char *end;
};

static inline bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static inline bool is_letter(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

static inline struct scanner scanner_of(struct slice text) {
    const char *start = text.bytes != NULL ? text.bytes : "";
    return (struct scanner){start, start + text.length};
}

static inline bool scanner_is_done(const struct scanner *scanner) {
    return scanner->at == scanner->end;
}

/* NUL at the end. */
static inline char scanner_peek(const struct scanner *scanner) {
    return scanner->at < scanner->end ? *scanner->at : '\0';
}

static inline struct slice scanner_since(const struct scanner *scanner, const char *start) {
    return (struct slice){start, (size_t)(scanner->at - start)};
}

static inline struct slice scanner_rest(const struct scanner *scanner) {
    return (struct slice){scanner->at, (size_t)(scanner->end - scanner->at)};
}

static inline bool scanner_take(struct scanner *scanner, char byte) {
    bool is_next = scanner->at < scanner->end && *scanner->at == byte;
    scanner->at += is_next;
    return is_next;
}

/* In either case. */
static inline bool scanner_take_word(struct scanner *scanner, struct slice word) {
    bool is_next =
        scanner_rest(scanner).length >= word.length && slice_equal_fold((struct slice){scanner->at, word.length}, word);
    scanner->at += is_next ? word.length : 0;
    return is_next;
}

/* Takes as many digits as it can, up to `most` (at most 9), and tells whether there were `least`. */
static inline bool scanner_take_number(struct scanner *scanner, int least, int most, int *number) {
    int count = 0;
    for (*number = 0; count < most && is_digit(scanner_peek(scanner)); count++) {
        *number = *number * 10 + (*scanner->at++ - '0');
    }
    return count >= least;
}

/* Up to the first byte in `stops`, or the end. */
static inline struct slice scanner_take_until(struct scanner *scanner, const char *stops) {
    const char *start = scanner->at;
    while (scanner->at < scanner->end && (*scanner->at == '\0' || strchr(stops, *scanner->at) == NULL)) {
        scanner->at++;
    }
    return scanner_since(scanner, start);
}

static inline void scanner_skip_spaces(struct scanner *scanner) {
    while (scanner_peek(scanner) == ' ' || (scanner_peek(scanner) >= '\t' && scanner_peek(scanner) <= '\r')) {
        scanner->at++;
    }
}

/* False unless all eight are digits. */
static inline bool read_eight_digits(const char *at, int64_t *number) {
    uint64_t word = word_load(at);
    if (word_mark_non_digits(word) != 0) {
        return false;
    }
    *number = word_digits_value(word, 8);
    return true;
}

#endif

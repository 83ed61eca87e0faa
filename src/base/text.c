#include "base/text.h"

#include <ctype.h>

static inline size_t decode(struct slice text, uint32_t *code_point) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text.length == 0) {
        return 0;
    }
    unsigned char first = (unsigned char)text.bytes[0];
    if (first < 0x80) {
        *code_point = first;
        return 1;
    }
    size_t length = 2 + (size_t)(first >= 0xE0) + (size_t)(first >= 0xF0);
    if (first < 0xC2 || first > 0xF4 || length > text.length) {
        return 0;
    }
    uint32_t point = first & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        unsigned char next = (unsigned char)text.bytes[i];
        if ((next & 0xC0) != 0x80) {
            return 0;
        }
        point = (point << 6) | (next & 0x3FU);
    }
    *code_point = point;
    return point < least[length] || point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF) ? 0 : length;
}

size_t text_decode(struct slice text, uint32_t *code_point) {
    return decode(text, code_point);
}

void text_append_code_point(struct buffer *out, uint32_t code_point) {
    static const unsigned char lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    size_t length = 1 + (size_t)(code_point >= 0x80) + (size_t)(code_point >= 0x800) + (size_t)(code_point >= 0x10000);
    char *bytes = buffer_extend(out, length);
    for (size_t i = length - 1; i > 0; i--) {
        bytes[i] = (char)(0x80 | (code_point & 0x3F));
        code_point >>= 6;
    }
    bytes[0] = (char)(lead[length] | code_point);
}

bool text_is_utf8(struct slice text) {
    for (size_t at = 0; at < text.length;) {
        uint32_t point = 0;
        size_t length = decode((struct slice){text.bytes + at, text.length - at}, &point);
        if (length == 0) {
            return false;
        }
        at += length;
    }
    return true;
}

void text_copy(char *out, size_t size, struct slice text) {
    size_t length = text.length < size ? text.length : size - 1;
    while (length > 0 && length < text.length && ((unsigned char)text.bytes[length] & 0xC0) == 0x80) {
        length--;
    }
    if (length > 0) {
        memmove(out, text.bytes, length);
    }
    out[length] = '\0';
}

void text_append_printable(struct buffer *out, struct slice text) {
    while (text.length > 0) {
        uint32_t point = 0;
        size_t length = text_decode(text, &point);
        if (length == 0 || point < 0x20 || (point >= 0x7F && point < 0xA0)) {
            buffer_format(out, "\\x%02X", (unsigned char)text.bytes[0]);
            length = 1;
        } else {
            buffer_append(out, (struct slice){text.bytes, length});
        }
        text = slice_from(text, length);
    }
}

void text_append_printable_lines(struct buffer *out, struct slice text) {
    while (text.length > 0) {
        const char *end = memchr(text.bytes, '\n', text.length);
        size_t length = end != NULL ? (size_t)(end - text.bytes) : text.length;
        text_append_printable(out, (struct slice){text.bytes, length});
        buffer_append_text(out, end != NULL ? "\n" : "");
        text = slice_from(text, length + 1);
    }
}

size_t text_find(struct slice text, const char *const *words, size_t count) {
    size_t place = 0;
    while (place < count && !slice_equal(text, slice_of(words[place]))) {
        place++;
    }
    return place;
}

bool text_is_among(struct slice text, const char *const *words, size_t count) {
    return text_find(text, words, count) < count;
}

enum {
    LONGEST_NAME = 64
};

size_t text_distance(struct slice left, struct slice right) {
    size_t width = MIN(right.length, LONGEST_NAME);
    size_t row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= LONGEST_NAME; j++) {
        row[j] = j;
    }
    for (size_t i = 0; i < MIN(left.length, LONGEST_NAME); i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < width; j++) {
            bool same = tolower((unsigned char)left.bytes[i]) == tolower((unsigned char)right.bytes[j]);
            size_t best = MIN(diagonal + (same ? 0 : 1), MIN(row[j], row[j + 1]) + 1);
            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    return row[width];
}

const char *text_nearest(struct slice wanted, const char *const *names, size_t count) {
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t distance = text_distance(wanted, slice_of(names[i]));
        if (distance < least) {
            least = distance;
            nearest = names[i];
        }
    }
    return nearest;
}

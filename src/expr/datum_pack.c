/* The packed form of a datum. It is stored, so it never changes. No form is the start of another.
 *
 *   NULL        00, whatever the type.
 *   BOOLEAN     01 or 02.
 *   integer     -16 to 206 are the one byte 11 to EF. A larger one is EF + n and its n bytes, high ones first; a
 *               smaller one is 11 - n and its low n bytes. So are decimals, dates, times and intervals.
 *   real        01 and a double's 8 bytes: all inverted if it is negative, and otherwise the sign alone.
 *   text        01, its bytes with 00 as 01 01 and 01 as 01 02, and 00.
 *   timestamp   Three integers: seconds, milliseconds and the remaining nanoseconds.
 *   ROW         01 and its fields.
 *   ARRAY, MAP  01, each item after 01, and 00. */
#include <endian.h>
#include <math.h>

#include "base/text.h"
#include "expr/datum.h"

enum {
    MARK_END = 0x00,
    MARK_PRESENT = 0x01,
    ESCAPE = 0x01,
    FIRST_SMALL_BYTE = 0x11,
    LAST_SMALL_BYTE = 0xEF,
    LEAST_SMALL = -16,
    MOST_SMALL = LEAST_SMALL + LAST_SMALL_BYTE - FIRST_SMALL_BYTE,
    MILLION = 1000000,
    NATURAL_BYTES = 9,
};

#define SIGN_BIT (UINT64_C(1) << 63)
#define NAN_BITS UINT64_C(0x7FF8000000000000)

/* How many bytes follow the first. */
static size_t integer_width(int128 integer) {
    if (integer >= LEAST_SMALL && integer <= MOST_SMALL) {
        return 0;
    }
    uint128 bits = (uint128)(integer < 0 ? ~integer : integer);
    uint64_t high = (uint64_t)(bits >> 64);
    return (size_t)(high != 0 ? 16 - __builtin_clzll(high) / 8 : 8 - __builtin_clzll((uint64_t)bits) / 8);
}

static void pack_integer(int128 integer, struct buffer *out) {
    size_t width = integer_width(integer);
    unsigned char *bytes = (unsigned char *)buffer_extend(out, 1 + width);
    bytes[0] = (unsigned char)(width == 0    ? (size_t)(integer - LEAST_SMALL) + FIRST_SMALL_BYTE
                               : integer < 0 ? FIRST_SMALL_BYTE - width
                                             : LAST_SMALL_BYTE + width);
    for (uint128 bits = (uint128)integer; width > 0; width--, bits >>= 8) {
        bytes[width] = (unsigned char)bits;
    }
}

/* The same for a number that is not negative, with no branch on its width, which keys seldom repeat. It may write
 * NATURAL_BYTES, and gives how many count. */
static inline size_t put_natural(uint64_t number, char *out) {
    size_t is_large = number > MOST_SMALL;
    size_t width = (8 - (size_t)__builtin_clzll(number | 1) / 8) & -is_large;
    uint64_t bits = htobe64(number << (64 - 8 * width) % 64);
    out[0] =
        (char)(((LAST_SMALL_BYTE + width) & -is_large) | ((number + FIRST_SMALL_BYTE - LEAST_SMALL) & (is_large - 1)));
    memcpy(out + 1, &bits, sizeof bits);
    return 1 + width;
}

static void pack_natural(uint64_t number, struct buffer *out) {
    size_t length = put_natural(number, buffer_extend(out, NATURAL_BYTES));
    out->length -= NATURAL_BYTES - length;
    out->bytes[out->length] = '\0';
}

static void pack_real(double real, struct buffer *out) {
    uint64_t bits = NAN_BITS;
    if (!isnan(real)) {
        memcpy(&bits, &real, sizeof bits);
    }
    bits = htobe64((bits & SIGN_BIT) != 0 ? ~bits : bits | SIGN_BIT);
    char *bytes = buffer_extend(out, 1 + sizeof bits);
    bytes[0] = MARK_PRESENT;
    memcpy(bytes + 1, &bits, sizeof bits);
}

static void pack_text(struct slice text, struct buffer *out) {
    size_t escapes = 0;
    for (size_t i = 0; i < text.length; i++) {
        escapes += (unsigned char)text.bytes[i] <= ESCAPE;
    }
    char *next = buffer_extend(out, text.length + escapes + 2);
    *next++ = MARK_PRESENT;
    if (escapes == 0 && text.length > 0) {
        next = mempcpy(next, text.bytes, text.length);
    }
    for (size_t i = 0; escapes > 0 && i < text.length; i++) {
        bool is_escaped = (unsigned char)text.bytes[i] <= ESCAPE;
        if (is_escaped) {
            *next++ = ESCAPE;
        }
        *next++ = (char)(text.bytes[i] + is_escaped);
    }
    *next = MARK_END;
}

static void pack_list(const struct type *type, const struct datum *datum, struct buffer *out) {
    buffer_append_byte(out, MARK_PRESENT);
    for (size_t i = 0; i < datum->list.count; i++) {
        if (type->kind != TYPE_ROW) {
            buffer_append_byte(out, MARK_PRESENT);
        }
        datum_pack(type_of_item(type, i), &datum->list.items[i], out);
    }
    if (type->kind != TYPE_ROW) {
        buffer_append_byte(out, MARK_END);
    }
}

void datum_pack(const struct type *type, const struct datum *datum, struct buffer *out) {
    switch (datum->is_null ? DATUM_NOTHING : datum_member(type->kind)) {
    case DATUM_NOTHING:
        buffer_append_byte(out, MARK_END);
        break;
    case DATUM_TRUTH:
        buffer_append_byte(out, (char)(MARK_PRESENT + datum->truth));
        break;
    case DATUM_INTEGER:
        if (datum->integer >= 0) {
            pack_natural((uint64_t)datum->integer, out);
        } else {
            pack_integer(datum->integer, out);
        }
        break;
    case DATUM_UNSCALED:
        pack_integer(datum->unscaled, out);
        break;
    case DATUM_REAL:
        pack_real(datum->real, out);
        break;
    case DATUM_TEXT:
        pack_text(datum->text, out);
        break;
    case DATUM_TIME:
        pack_integer(datum->time.seconds, out);
        pack_integer(datum->time.nanoseconds / MILLION, out);
        pack_integer(datum->time.nanoseconds % MILLION, out);
        break;
    case DATUM_LIST:
        pack_list(type, datum, out);
        break;
    }
}

struct slice datum_packed(const struct type *type, const struct datum *datum, struct buffer *spare,
                          struct arena *arena) {
    if (!datum->is_null && datum_member(type->kind) == DATUM_INTEGER && datum->integer >= 0) {
        char *bytes = arena_allocate(arena, NATURAL_BYTES);
        return (struct slice){bytes, put_natural((uint64_t)datum->integer, bytes)};
    }
    spare->length = 0;
    datum_pack(type, datum, spare);
    return arena_copy(arena, buffer_slice(spare));
}

static void skip(struct slice *rest, size_t length) {
    rest->bytes += length;
    rest->length -= length;
}

static bool take_mark(struct slice *rest, char mark) {
    bool is_there = rest->length > 0 && rest->bytes[0] == mark;
    if (is_there) {
        skip(rest, 1);
    }
    return is_there;
}

static bool unpack_integer(struct slice *rest, int128 *integer) {
    const unsigned char *bytes = (const unsigned char *)rest->bytes;
    if (rest->length == 0 || bytes[0] == MARK_END) {
        return false;
    }
    if (bytes[0] >= FIRST_SMALL_BYTE && bytes[0] <= LAST_SMALL_BYTE) {
        *integer = bytes[0] - FIRST_SMALL_BYTE + LEAST_SMALL;
        skip(rest, 1);
        return true;
    }
    bool is_negative = bytes[0] < FIRST_SMALL_BYTE;
    size_t width = (size_t)(is_negative ? FIRST_SMALL_BYTE - bytes[0] : bytes[0] - LAST_SMALL_BYTE);
    if (width >= rest->length) {
        return false;
    }
    uint128 bits = is_negative ? ~(uint128)0 : 0;
    for (size_t i = 1; i <= width; i++) {
        bits = bits << 8 | bytes[i];
    }
    skip(rest, 1 + width);
    *integer = (int128)bits;
    return (*integer < 0) == is_negative && integer_width(*integer) == width;
}

static bool unpack_between(struct slice *rest, int64_t least, int64_t most, int64_t *integer) {
    int128 wide = 0;
    bool is_read = unpack_integer(rest, &wide) && wide >= least && wide <= most;
    *integer = (int64_t)wide;
    return is_read;
}

static bool unpack_real(struct slice *rest, double *real) {
    uint64_t bits;
    if (!take_mark(rest, MARK_PRESENT) || rest->length < sizeof bits) {
        return false;
    }
    memcpy(&bits, rest->bytes, sizeof bits);
    skip(rest, sizeof bits);
    bits = be64toh(bits);
    bits = (bits & SIGN_BIT) != 0 ? bits & ~SIGN_BIT : ~bits;
    memcpy(real, &bits, sizeof bits);
    return !isnan(*real) || bits == NAN_BITS;
}

static bool unpack_text(struct slice *rest, struct arena *arena, struct slice *text) {
    const char *end = take_mark(rest, MARK_PRESENT) ? memchr(rest->bytes, MARK_END, rest->length) : NULL;
    if (end == NULL) {
        return false;
    }
    *text = (struct slice){rest->bytes, (size_t)(end - rest->bytes)};
    skip(rest, text->length + 1);
    if (memchr(text->bytes, ESCAPE, text->length) == NULL) {
        return true;
    }
    char *plain = arena_allocate(arena, text->length);
    size_t length = 0;
    for (const char *next = text->bytes; next < end; next++) {
        bool is_escaped = *next == ESCAPE;
        next += is_escaped;
        if (is_escaped && *next != 1 && *next != 2) {
            return false;
        }
        plain[length++] = (char)(*next - is_escaped);
    }
    *text = (struct slice){plain, length};
    return true;
}

static bool unpack_time(struct slice *rest, struct datum *datum) {
    int64_t milliseconds;
    int64_t nanoseconds;
    if (!unpack_between(rest, INT64_MIN, INT64_MAX, &datum->time.seconds) ||
        !unpack_between(rest, 0, 999, &milliseconds) || !unpack_between(rest, 0, MILLION - 1, &nanoseconds)) {
        return false;
    }
    datum->time.nanoseconds = (int32_t)(milliseconds * MILLION + nanoseconds);
    return true;
}

static bool unpack_list(const struct type *type, struct slice *rest, struct arena *arena, struct datum *datum) {
    if (!take_mark(rest, MARK_PRESENT)) {
        return false;
    }
    bool is_row = type->kind == TYPE_ROW;
    size_t capacity = is_row ? type->field_count : 4;
    struct datum *items = arena_allocate(arena, capacity * sizeof *items);
    size_t count = 0;
    for (; is_row ? count < type->field_count : take_mark(rest, MARK_PRESENT); count++) {
        if (count == capacity) {
            capacity *= 2;
            items = memcpy(arena_allocate(arena, capacity * sizeof *items), items, count * sizeof *items);
        }
        if (!datum_unpack(type_of_item(type, count), rest, arena, &items[count])) {
            return false;
        }
    }
    datum->list.items = items;
    datum->list.count = count;
    return is_row || (take_mark(rest, MARK_END) && (type->kind == TYPE_ARRAY || count % 2 == 0));
}

bool datum_unpack(const struct type *type, struct slice *rest, struct arena *arena, struct datum *datum) {
    *datum = (struct datum){.is_null = take_mark(rest, MARK_END)};
    if (datum->is_null) {
        return true;
    }
    switch (datum_member(type->kind)) {
    case DATUM_NOTHING:
        break;
    case DATUM_TRUTH:
        return take_mark(rest, MARK_PRESENT) || (datum->truth = take_mark(rest, MARK_PRESENT + 1));
    case DATUM_INTEGER:
        return unpack_between(rest, INT64_MIN, INT64_MAX, &datum->integer);
    case DATUM_UNSCALED:
        return unpack_integer(rest, &datum->unscaled);
    case DATUM_REAL:
        return unpack_real(rest, &datum->real);
    case DATUM_TEXT:
        return unpack_text(rest, arena, &datum->text) && (!type_is_text(*type) || text_is_utf8(datum->text));
    case DATUM_TIME:
        return unpack_time(rest, datum);
    case DATUM_LIST:
        return unpack_list(type, rest, arena, datum);
    }
    return false;
}

#include "value/value.h"

#include <math.h>

#include "base/word.h"
#include "value/float_text.h"
#include "value/limits.h"

struct value *value_of_text(struct arena *arena, enum value_kind kind, struct slice text) {
    struct value *value = value_create(arena, kind);
    value->text = text.bytes != NULL ? text : SLICE("");
    return value;
}

static struct value *whole_number(struct arena *arena, bool is_negative, uint64_t size) {
    char *start = arena_allocate(arena, sizeof "-18446744073709551615");
    *start = '-';
    char *end = word_put_digits(start + is_negative, size);
    return value_of_text(arena, VALUE_NUMBER, (struct slice){start, (size_t)(end - start)});
}

struct value *value_of_unsigned(struct arena *arena, uint64_t integer) {
    return whole_number(arena, false, integer);
}

struct value *value_of_boolean(struct arena *arena, bool truth) {
    struct value *value = value_create(arena, VALUE_BOOLEAN);
    value->truth = truth;
    return value;
}

struct value *value_of_integer(struct arena *arena, int64_t integer) {
    return whole_number(arena, integer < 0, integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer);
}

static struct value *not_finite(struct arena *arena, double real) {
    const char *infinity = real < 0 ? "-Infinity" : "Infinity";
    return value_of_text(arena, VALUE_TEXT, slice_of(isnan(real) ? "NaN" : infinity));
}

struct value *value_of_double(struct arena *arena, double real) {
    if (!isfinite(real)) {
        return not_finite(arena, real);
    }
    char *text = arena_allocate(arena, FLOAT_TEXT_SIZE);
    return value_of_text(arena, VALUE_NUMBER, (struct slice){text, float_text_of_double(real, text)});
}

struct value *value_of_float(struct arena *arena, float real) {
    if (!isfinite(real)) {
        return not_finite(arena, real);
    }
    char *text = arena_allocate(arena, FLOAT_TEXT_SIZE);
    return value_of_text(arena, VALUE_NUMBER, (struct slice){text, float_text_of_float(real, text)});
}

enum {
    LIMB = 1000000000,
    LIMB_DIGITS = 9,
    MOST_UNSCALED_BYTES = LIMIT_DIGITS * 5 / 12
};
enum {
    MOST_LIMBS = LIMIT_DIGITS / LIMB_DIGITS + 2
};

/* Writes the magnitude's digits, the least significant first, and returns how many. */
static size_t unscaled_digits(struct slice bytes, bool is_negative, char digits[MOST_LIMBS * LIMB_DIGITS]) {
    uint32_t limbs[MOST_LIMBS] = {0};
    size_t limb_count = 1;
    for (size_t i = 0; i < bytes.length; i++) {
        uint64_t carry = (unsigned char)bytes.bytes[i];
        if (is_negative) {
            carry = 255 - carry + (i + 1 == bytes.length);
        }
        for (size_t j = 0; j < limb_count; j++) {
            carry += (uint64_t)limbs[j] << 8;
            limbs[j] = (uint32_t)(carry % LIMB);
            carry /= LIMB;
        }
        if (carry > 0) {
            limbs[limb_count++] = (uint32_t)carry;
        }
    }
    size_t count = 0;
    for (size_t j = 0; j + 1 < limb_count; j++) {
        for (int i = 0; i < LIMB_DIGITS; i++, limbs[j] /= 10) {
            digits[count++] = (char)('0' + limbs[j] % 10);
        }
    }
    uint32_t top = limbs[limb_count - 1];
    do {
        digits[count++] = (char)('0' + top % 10);
        top /= 10;
    } while (top > 0);
    return count;
}

struct value *value_of_unscaled(struct arena *arena, struct slice bytes, int64_t scale) {
    if (bytes.length > MOST_UNSCALED_BYTES || scale > LIMIT_DIGITS || scale < -LIMIT_DIGITS) {
        return NULL;
    }
    bool is_negative = bytes.length > 0 && (unsigned char)bytes.bytes[0] >= 0x80;
    char digits[MOST_LIMBS * LIMB_DIGITS];
    int64_t count = (int64_t)unscaled_digits(bytes, is_negative, digits);
    if (scale < 0 && count == 1 && digits[0] == '0') {
        scale = 0;
    }
    /* Place 0 is the unscaled integer's last digit, and place `scale` the units. */
    int64_t highest = count - 1 > scale ? count - 1 : scale;
    int64_t lowest = scale < 0 ? scale : 0;
    char *text = arena_allocate(arena, (size_t)(highest - lowest) + 3);
    size_t length = 0;
    if (is_negative) {
        text[length++] = '-';
    }
    for (int64_t place = highest; place >= lowest; place--) {
        text[length++] = place >= 0 && place < count ? digits[place] : '0';
        if (place == scale && scale > 0) {
            text[length++] = '.';
        }
    }
    return length <= LIMIT_DIGITS ? value_of_text(arena, VALUE_NUMBER, (struct slice){text, length}) : NULL;
}

struct value *value_of_epoch(struct arena *arena, enum value_kind kind, int64_t count, int64_t per_second) {
    struct value *value = value_create(arena, kind);
    int64_t rest = count % per_second;
    value->time.seconds = count / per_second - (rest < 0);
    value->time.nanoseconds = (int32_t)((rest < 0 ? rest + per_second : rest) * (1000000000 / per_second));
    value->time.per_second = (int32_t)per_second;
    return value;
}

size_t value_count(const struct value *parent) {
    size_t count = 0;
    for (const struct value *child = parent->children.first; child != NULL; child = child->next) {
        count++;
    }
    return count;
}

const struct value *value_member(const struct value *object, struct slice name) {
    if (object == NULL || object->kind != VALUE_OBJECT) {
        return NULL;
    }
    const struct value *member = object->children.first;
    while (member != NULL && !slice_equal(member->name, name)) {
        member = member->next;
    }
    return member;
}

struct slice value_member_text(const struct value *object, struct slice name) {
    const struct value *member = value_member(object, name);
    return member != NULL && member->kind == VALUE_TEXT ? member->text : (struct slice){0};
}

bool value_member_is(const struct value *object, struct slice name, enum value_kind kind) {
    const struct value *member = value_member(object, name);
    return member != NULL && member->kind == kind;
}

bool value_member_is_true(const struct value *object, struct slice name) {
    const struct value *member = value_member(object, name);
    return member != NULL && member->kind == VALUE_BOOLEAN && member->truth;
}

int64_t value_member_integer(const struct value *object, struct slice name, int64_t fallback) {
    const struct value *member = value_member(object, name);
    int64_t integer = 0;
    bool has_text = member != NULL && (member->kind == VALUE_NUMBER || member->kind == VALUE_TEXT);
    return has_text && slice_to_integer(member->text, &integer) ? integer : fallback;
}

struct value *value_append_copy(struct value *parent, const struct value *child, struct arena *arena) {
    struct value *copy = arena_allocate(arena, sizeof *copy);
    *copy = *child;
    copy->next = NULL;
    value_append(parent, copy);
    return copy;
}

void value_replace(struct value *value, const struct value *content) {
    struct value replacement = *content;
    replacement.name = value->name;
    replacement.next = value->next;
    replacement.sql_type = value->sql_type;
    *value = replacement;
}

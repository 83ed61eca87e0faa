/* Numbers from their digits. Those with few digits and no exponent, which nearly all are, take a short way. */
#include "expr/cast.h"
#include "expr/exact.h"
#include "expr/time/forms.h"
#include "query/source/typing.h"
#include "value/scanner.h"

enum {
    MOST_SHORT_DIGITS = 18
};

static const char TOO_LARGE[] = "it is too large. Declare a wider type";
static const char NO_NUMBER[] = "it is no number";

struct short_number {
    int64_t digits;
    int places;
    bool is_negative;
};

static inline bool read_short(struct slice text, struct short_number *number) {
    const char *at = text.bytes;
    const char *end = at + text.length;
    number->is_negative = at < end && *at == '-';
    at += number->is_negative;
    if (at == end || end - at > MOST_SHORT_DIGITS || !is_digit(end[-1])) {
        return false;
    }
    int64_t digits = 0;
    number->places = 0;
    at += end - at >= 8 && read_eight_digits(at, &digits) ? 8 : 0;
    for (; at < end; at++) {
        if (is_digit(*at)) {
            digits = digits * 10 + (*at - '0');
        } else if (*at == '.' && number->places == 0) {
            number->places = (int)(end - at) - 1;
        } else {
            return false;
        }
    }
    number->digits = digits;
    return true;
}

static const char *read_long(struct slice text, struct decimal *number) {
    enum decimal_status status = decimal_parse(text, number);
    return status == DECIMAL_OK ? NULL : status == DECIMAL_TOO_LONG ? "it has too many digits" : NO_NUMBER;
}

/* The digits before the point, if there are few enough. */
static bool whole_part(const struct decimal *number, int128 *whole) {
    int count = decimal_whole_digits(number);
    *whole = 0;
    for (int i = 0; i < count && count <= TYPE_MOST_DIGITS; i++) {
        *whole = *whole * 10 + (i < number->count ? number->digits[i] - '0' : 0);
    }
    *whole = number->is_negative ? -*whole : *whole;
    return count <= TYPE_MOST_DIGITS;
}

static bool has_only_digits(struct slice text) {
    struct scanner scanner = scanner_of(text);
    (void)(scanner_take(&scanner, '-') || scanner_take(&scanner, '+'));
    while (is_digit(scanner_peek(&scanner))) {
        scanner.at++;
    }
    return scanner_is_done(&scanner);
}

int64_t typing_largest_integer(enum type_kind kind) {
    return kind == TYPE_BIGINT || kind == TYPE_INTERVAL_MILLIS ? INT64_MAX
           : kind == TYPE_TINYINT                              ? INT8_MAX
           : kind == TYPE_SMALLINT                             ? INT16_MAX
                                                               : INT32_MAX;
}

static const char *fit_integer(enum type_kind kind, int128 whole, struct datum *datum) {
    int64_t largest = typing_largest_integer(kind);
    datum->integer = (int64_t)whole;
    return whole <= largest && whole >= -largest - 1 ? NULL : TOO_LARGE;
}

/* An INT or a BIGINT drops the fraction of a number that is not in quotes. */
static const char *make_integer(enum type_kind kind, struct slice text, bool is_quoted, struct datum *datum) {
    struct short_number quick;
    if (read_short(text, &quick) && quick.places == 0) {
        return fit_integer(kind, quick.is_negative ? -quick.digits : quick.digits, datum);
    }
    struct decimal number;
    const char *problem = read_long(text, &number);
    if (problem != NULL) {
        return problem;
    }
    if ((is_quoted || kind == TYPE_TINYINT || kind == TYPE_SMALLINT) && !has_only_digits(text)) {
        return "it is not written as a whole number";
    }
    int128 whole = 0;
    return whole_part(&number, &whole) ? fit_integer(kind, whole, datum) : TOO_LARGE;
}

static const char *make_decimal(const struct type *type, struct slice text, struct datum *datum) {
    struct short_number quick;
    int whole_digits = type->precision - type->scale;
    if (read_short(text, &quick) && quick.places <= type->scale && type->scale - quick.places <= MOST_SHORT_DIGITS) {
        datum->unscaled =
            (int128)(quick.is_negative ? -quick.digits : quick.digits) * exact_powers[type->scale - quick.places];
        int room = whole_digits + quick.places;
        return room >= MOST_SHORT_DIGITS || quick.digits < exact_powers[room] ? NULL : TOO_LARGE;
    }
    struct decimal number;
    const char *problem = read_long(text, &number);
    if (problem != NULL) {
        return problem;
    }
    return exact_from_decimal(&number, type, &datum->unscaled) ? NULL : TOO_LARGE;
}

/* A quotient of two numbers that are exact is rounded once, and so is the nearest. */
static const char *make_real(bool is_single, struct slice text, struct datum *datum) {
    struct short_number quick;
    if (!read_short(text, &quick) || quick.digits > INT64_C(1) << (is_single ? 24 : 53) ||
        (is_single && quick.places > 10)) {
        return java_real_read(text, is_single, &datum->real) ? NULL : NO_NUMBER;
    }
    double size = is_single ? (double)((float)quick.digits / (float)(int64_t)exact_powers[quick.places])
                            : (double)quick.digits / (double)(int64_t)exact_powers[quick.places];
    datum->real = quick.is_negative ? -size : size;
    return NULL;
}

/* A schema's date or time, declared as the count that it was sent as. */
static const char *make_count(const struct type *type, const struct value *value, struct datum *datum) {
    bool is_time = value->kind == VALUE_DATETIME || value->kind == VALUE_INSTANT || value->kind == VALUE_TIME;
    if (type_is_integer(*type) && value->kind == VALUE_DATE) {
        return fit_integer(type->kind, calendar_floor_divide(value->time.seconds, SECONDS_PER_DAY), datum);
    }
    if (!type_is_integer(*type) || !is_time || value->time.per_second == 0) {
        return NO_NUMBER;
    }
    int32_t unit = NANOSECONDS_PER_SECOND / value->time.per_second;
    return fit_integer(type->kind,
                       (int128)value->time.seconds * value->time.per_second + value->time.nanoseconds / unit, datum);
}

const char *typing_number(const struct typing *typing, const struct type *type, const struct value *value,
                          struct datum *datum) {
    if (value->kind != VALUE_NUMBER && value->kind != VALUE_TEXT) {
        return make_count(type, value, datum);
    }
    bool is_quoted = value->kind == VALUE_TEXT;
    bool is_trimmed = is_quoted && (type->kind != TYPE_DECIMAL ||
                                    (typing->spelling != SPELLING_CHANGE_JSON && typing->spelling != SPELLING_CSV));
    struct slice text = is_trimmed ? form_trim(value->text) : value->text;
    if (!is_quoted && typing->spelling == SPELLING_CHANGE_JSON && slice_equal(text, SLICE("-0"))) {
        text = SLICE("0"); /* An integer, which has one zero. */
    }
    if (type->kind == TYPE_DECIMAL) {
        const char *problem = make_decimal(type, text, datum);
        return problem == NO_NUMBER && typing->options->format == WIRE_DEBEZIUM_JSON
                   ? "it is no number. Give the connector decimal.handling.mode=string"
                   : problem;
    }
    if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE) {
        bool was_single = value->sql_type != NULL && strcmp(value->sql_type, "float") == 0;
        return make_real(type->kind == TYPE_FLOAT || was_single, text, datum);
    }
    return make_integer(type->kind, text, is_quoted, datum);
}

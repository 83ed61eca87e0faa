/* Integers, DECIMAL, FLOAT, DOUBLE, BIT and YEAR. Only the floats ever go through a double. */
#include <inttypes.h>
#include <math.h>

#include "convert/convert.h"
#include "value/encoding.h"
#include "value/scanner.h"

enum {
    MYSQL_MOST_DIGITS = 65,
    MYSQL_MOST_PLACES = 30
};

static const char WIDEN[] = "Widen the column";
static const char WIDEN_OR_ROUND[] = "Widen the column, or set `round: true` for it {there}";

static bool is_any_of(struct slice text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (slice_equal_fold(text, slice_of(words[i]))) {
            return true;
        }
    }
    return false;
}

static bool read_truth(struct slice text, bool *truth) {
    static const char *const yes[] = {"true", "t", "yes", "y", "on"};
    static const char *const no[] = {"false", "f", "no", "n", "off"};
    *truth = is_any_of(text, yes, COUNT_OF(yes));
    return *truth || is_any_of(text, no, COUNT_OF(no));
}

/* Kafka Connect writes the standard alphabet with padding. */
static bool read_connect_base64(const struct conversion *conversion, struct slice *bytes) {
    struct slice text = conversion->value->text;
    return text.length > 0 && text.length % 4 == 0 && memchr(text.bytes, '-', text.length) == NULL &&
           memchr(text.bytes, '_', text.length) == NULL && base64_decode(text, conversion->scratch, bytes);
}

static bool refuse_text(const struct conversion *conversion, struct slice text) {
    static const char *const unreal[] = {"nan", "inf", "-inf", "+inf", "infinity", "-infinity", "+infinity"};
    struct slice bytes;
    if (text.length == 0) {
        return refuse(conversion, "Send a number or null", "is empty text");
    }
    if (is_any_of(text, unreal, COUNT_OF(unreal))) {
        return refuse(conversion, "MySQL stores neither: send null, or replace it with an `expr`",
                      "is NaN or infinite");
    }
    if (column_holds_numbers(conversion->converter->column) && read_connect_base64(conversion, &bytes)) {
        return refuse(conversion,
                      "Send digits. If it is a Kafka Connect decimal in base64, set its `scale` {there} to the "
                      "source's decimal places",
                      "is text that is not a number");
    }
    return refuse(conversion, "Send digits, with a point for decimals and no unit or thousands separator",
                  "is text that is not a number");
}

static bool parse_number(const struct conversion *conversion, struct slice text, struct decimal *number) {
    switch (decimal_parse(text, number)) {
    case DECIMAL_OK:
        return true;
    case DECIMAL_TOO_LONG:
        return refuse(conversion, "Round it at its source, or store it as text",
                      "has more than %d digits or an exponent beyond %d", DECIMAL_MOST_DIGITS, DECIMAL_MOST_EXPONENT);
    case DECIMAL_NOT_A_NUMBER:
        break;
    }
    return refuse_text(conversion, text);
}

static bool read_unscaled(const struct conversion *conversion, struct slice bytes, struct decimal *number) {
    const struct converter *converter = conversion->converter;
    enum column_type type = converter->column->type;
    bool has_places = converter->may_be_like_source && (type == COLUMN_DECIMAL || type == COLUMN_INTEGER);
    if (!converter->settings->has_scale && !(has_places && converter_is_like_source(converter))) {
        return refuse(conversion,
                      has_places
                          ? "Set its `scale` {there} to the source's decimal places. Or, if the table is declared "
                            "like its source, set `same_types: true` under `format`"
                          : "Set its `scale` {there} to the source's decimal places",
                      "is base64, as of a decimal whose scale only a schema would give");
    }
    const struct value *value =
        value_of_unscaled(conversion->scratch, bytes,
                          converter->settings->has_scale ? converter->settings->scale : converter->column->scale);
    return value != NULL ? parse_number(conversion, value->text, number)
                         : refuse(conversion, "Store it as text", "has too many digits");
}

/* Without a schema, Debezium's decimal is base64 of its unscaled digits, unless the connector was told otherwise. Text
 * such as "1234" could be either, and is read as the column's earlier text was. */
static bool read_debezium_text(const struct conversion *conversion, struct decimal *number) {
    static const char fact[] = "spelling";
    const char *mode = conversion->converter->job->format.decimals;
    struct slice text = slice_trim(conversion->value->text);
    struct slice bytes;
    bool is_base64 = (mode == NULL || strcmp(mode, "precise") == 0) && read_connect_base64(conversion, &bytes);
    bool is_digits = decimal_parse(text, number) != DECIMAL_NOT_A_NUMBER;
    if (mode == NULL && is_base64 != is_digits) {
        conversion_settle(conversion, fact, is_base64 ? "base64" : "digits");
    } else if (mode == NULL && is_base64) {
        const char *spelling = conversion_fact(conversion, fact);
        if (spelling == NULL) {
            return refuse(conversion,
                          "Set `decimals` under `format` to the connector's decimal.handling.mode: precise or string",
                          "reads both as digits and as base64");
        }
        is_base64 = strcmp(spelling, "base64") == 0;
    }
    return is_base64 ? read_unscaled(conversion, bytes, number) : parse_number(conversion, text, number);
}

static bool read_number_text(const struct conversion *conversion, struct decimal *number) {
    const struct converter *converter = conversion->converter;
    struct slice bytes;
    if (converter->settings->has_scale && read_connect_base64(conversion, &bytes)) {
        return read_unscaled(conversion, bytes, number);
    }
    struct slice text = slice_trim(conversion->value->text);
    bool truth = false;
    if (converter->column->bits > 0 && converter->column->bits <= 8 && text.length > 0 && is_letter(text.bytes[0]) &&
        read_truth(text, &truth)) {
        decimal_from_unsigned(truth, number);
        return true;
    }
    if (converter->settings->unit != UNIT_UNSET &&
        (converter->settings->format != NULL || decimal_parse(text, number) == DECIMAL_NOT_A_NUMBER)) {
        return read_epoch(conversion, number);
    }
    return is_spelled_by(conversion, DIALECT_DEBEZIUM) && column_holds_numbers(converter->column)
               ? read_debezium_text(conversion, number)
               : parse_number(conversion, text, number);
}

bool read_number(const struct conversion *conversion, struct decimal *number) {
    const struct value *value = conversion->value;
    const struct column_settings *settings = conversion->converter->settings;
    switch (value->kind) {
    case VALUE_NUMBER:
        return settings->format != NULL ? read_epoch(conversion, number)
                                        : parse_number(conversion, value->text, number);
    case VALUE_TEXT:
    case VALUE_JSON:
        return read_number_text(conversion, number);
    case VALUE_BOOLEAN:
        decimal_from_unsigned(value->truth, number);
        return true;
    case VALUE_DATE:
    case VALUE_DATETIME:
    case VALUE_INSTANT:
    case VALUE_TIME:
        return settings->unit != UNIT_UNSET
                   ? read_epoch(conversion, number)
                   : refuse_kind(conversion, "To store it as an epoch number, set its `unit` {there}");
    case VALUE_ARRAY:
    case VALUE_OBJECT:
        return refuse_kind(conversion, "Name a part of it {there}, with a path such as geo.zone or items[0]");
    case VALUE_BYTES:
        if (settings->has_scale && value->text.length > 0) {
            return read_unscaled(conversion, value->text, number);
        }
        break;
    case VALUE_NULL:
    case VALUE_UNCHANGED:
    case VALUE_GEOMETRY:
        break;
    }
    return refuse_kind(conversion, "Send a number, or change the column's type");
}

/* Rounds if the column's settings allow it. */
static bool fit_places(const struct conversion *conversion, struct decimal *number, int places) {
    int needed = decimal_places(number);
    if (needed > places && !conversion->converter->settings->round) {
        return refuse(conversion, WIDEN_OR_ROUND, "has %d decimal place%s", needed, needed == 1 ? "" : "s");
    }
    decimal_round(number, places);
    return true;
}

static bool fit_sign(const struct conversion *conversion, const struct decimal *number) {
    return !number->is_negative || !conversion->converter->column->is_unsigned ||
           refuse(conversion, "Make the column signed", "is negative");
}

static bool fit_whole_digits(const struct conversion *conversion, const struct decimal *number, int most) {
    int digits = decimal_whole_digits(number);
    return digits <= most ||
           refuse(conversion, WIDEN, "has %d digit%s before the point", digits, digits == 1 ? "" : "s");
}

static bool refuse_range(const struct conversion *conversion) {
    const struct converter *converter = conversion->converter;
    return refuse(conversion, WIDEN, "is out of range (%s%" PRIu64 " to %" PRIu64 ")",
                  converter->most_negative > 0 ? "-" : "", converter->most_negative, converter->most_positive);
}

/* Debezium carries BIGINT UNSIGNED in a signed 64-bit number, which wraps. */
static bool is_wrapped(const struct conversion *conversion, uint64_t magnitude) {
    const struct column *column = conversion->converter->column;
    return conversion->dialect == DIALECT_DEBEZIUM && conversion->value->kind == VALUE_NUMBER &&
           column->type == COLUMN_INTEGER && column->bits == 64 && column->is_unsigned &&
           magnitude <= UINT64_C(1) << 63 &&
           (conversion->value->sql_type == NULL || strcmp(conversion->value->sql_type, "bigint") == 0);
}

/* A column's cells are all of one kind, so that equal values are equal cells. */
static inline bool give_whole(const struct conversion *conversion, bool is_negative, uint64_t magnitude) {
    const struct converter *converter = conversion->converter;
    if (magnitude > (is_negative ? converter->most_negative : converter->most_positive) &&
        !(is_negative && is_wrapped(conversion, magnitude))) {
        return refuse_range(conversion);
    }
    bool is_unsigned =
        (converter->most_negative == 0 && converter->column->name != NULL) || (!is_negative && magnitude > INT64_MAX);
    *conversion->cell = (struct cell){.kind = is_unsigned ? CELL_UNSIGNED : CELL_INTEGER,
                                      .natural = is_negative ? 0 - magnitude : magnitude};
    return true;
}

static APART bool convert_any_integer(const struct conversion *conversion) {
    struct decimal number;
    uint64_t magnitude = 0;
    if (!read_number(conversion, &number) || !fit_places(conversion, &number, 0)) {
        return false;
    }
    return decimal_to_magnitude(&number, &magnitude) ? give_whole(conversion, number.is_negative, magnitude)
                                                     : refuse_range(conversion);
}

/* Up to 19 digits. How many there are is hard to predict, so words that overlap stand for a loop over the last. */
static inline bool read_plain_digits(struct slice text, uint64_t *number) {
    int64_t eight = 0;
    size_t head = text.length % 8;
    *number = 0;
    if (text.length < 8) {
        for (; text.length > 0 && is_digit(*text.bytes); text.bytes++, text.length--) {
            *number = *number * 10 + (uint64_t)(*text.bytes - '0');
        }
        return text.length == 0;
    }
    if (word_mark_non_digits(word_load(text.bytes)) != 0) {
        return false;
    }
    *number = head > 0 ? word_digits_value(word_load(text.bytes), (unsigned)head) : 0;
    for (size_t at = head; at < text.length; at += 8) {
        if (!read_eight_digits(text.bytes + at, &eight)) {
            return false;
        }
        *number = *number * 100000000 + (uint64_t)eight;
    }
    return true;
}

/* Most integers are up to 19 plain digits, which cannot overflow. */
bool convert_integer(const struct conversion *conversion) {
    const struct value *value = conversion->value;
    if (value->kind != VALUE_NUMBER || value->text.length - 1 >= 19 ||
        conversion->converter->settings->format != NULL) {
        return convert_any_integer(conversion);
    }
    bool is_negative = value->text.bytes[0] == '-';
    uint64_t magnitude = 0;
    if (!read_plain_digits(slice_from(value->text, is_negative), &magnitude)) {
        return convert_any_integer(conversion);
    }
    return give_whole(conversion, is_negative, magnitude);
}

static bool give_decimal(const struct conversion *conversion, const struct decimal *number, int places) {
    char *text = arena_allocate(conversion->scratch, decimal_text_length(number, places));
    return give_bytes(conversion, CELL_DECIMAL, (struct slice){text, decimal_write(number, places, text)});
}

bool convert_decimal(const struct conversion *conversion) {
    const struct column *column = conversion->converter->column;
    bool is_declared = column->precision > 0;
    struct decimal number;
    if (!read_number(conversion, &number) ||
        !fit_places(conversion, &number, is_declared ? (int)column->scale : MYSQL_MOST_PLACES)) {
        return false;
    }
    int places = is_declared ? (int)column->scale : decimal_places(&number);
    return fit_sign(conversion, &number) &&
           fit_whole_digits(conversion, &number, (is_declared ? (int)column->precision : MYSQL_MOST_DIGITS) - places) &&
           give_decimal(conversion, &number, places);
}

/* FLOAT(M,D) rounds to its places. That loses nothing if the rounded number has the same nearest float. */
static bool fit_declared_float(const struct conversion *conversion, struct decimal *number, bool is_single) {
    const struct column *column = conversion->converter->column;
    struct decimal rounded = *number;
    decimal_round(&rounded, (int)column->scale);
    if (nearest_real(&rounded, is_single) == nearest_real(number, is_single)) {
        *number = rounded;
    }
    return fit_places(conversion, number, (int)column->scale) &&
           fit_whole_digits(conversion, number, (int)column->precision - (int)column->scale);
}

bool convert_float(const struct conversion *conversion) {
    const struct column *column = conversion->converter->column;
    bool is_single = column->type == COLUMN_FLOAT;
    struct decimal number;
    if (!read_number(conversion, &number) || !fit_sign(conversion, &number) ||
        (column->precision > 0 && !fit_declared_float(conversion, &number, is_single))) {
        return false;
    }
    double real = nearest_real_counted(&number, is_single);
    if (!isfinite(real)) {
        return refuse(conversion, is_single ? "Make the column DOUBLE" : "Store it as text", "is out of range");
    }
    *conversion->cell = (struct cell){.kind = CELL_DOUBLE, .real = real == 0 ? 0 : real};
    return true;
}

bool convert_any_number(const struct conversion *conversion) {
    struct decimal number;
    if (!read_number(conversion, &number)) {
        return false;
    }
    uint64_t magnitude = 0;
    if (decimal_to_magnitude(&number, &magnitude) && (!number.is_negative || magnitude <= UINT64_C(1) << 63)) {
        return give_whole(conversion, number.is_negative, magnitude);
    }
    int places = decimal_places(&number);
    if (places <= MYSQL_MOST_PLACES && decimal_whole_digits(&number) + places <= MYSQL_MOST_DIGITS) {
        return give_decimal(conversion, &number, places);
    }
    return convert_float(conversion);
}

static bool give_bits(const struct conversion *conversion, struct slice bytes, bool is_little_endian) {
    uint64_t bits = 0;
    for (size_t i = 0; i < bytes.length; i++) {
        if (bits >> 56 != 0) {
            return refuse_range(conversion);
        }
        bits = bits << 8 | (unsigned char)bytes.bytes[is_little_endian ? bytes.length - 1 - i : i];
    }
    return give_whole(conversion, false, bits);
}

/* 0b101 or b'101'. */
static bool read_binary_digits(struct slice text, uint64_t *bits) {
    struct scanner scanner = scanner_of(text);
    bool is_quoted = scanner_take_word(&scanner, SLICE("b'"));
    if (!is_quoted && !scanner_take_word(&scanner, SLICE("0b"))) {
        return false;
    }
    int count = 0;
    for (*bits = 0; count < 64 && (scanner_peek(&scanner) == '0' || scanner_peek(&scanner) == '1'); count++) {
        *bits = *bits << 1 | (uint64_t)(*scanner.at++ - '0');
    }
    return count > 0 && is_quoted == scanner_take(&scanner, '\'') && scanner_is_done(&scanner);
}

bool convert_bit(const struct conversion *conversion) {
    const struct value *value = conversion->value;
    bool is_text = value->kind == VALUE_TEXT;
    struct slice bytes;
    uint64_t bits = 0;
    if (value->kind == VALUE_BYTES || (is_text && conversion->converter->settings->encoding != BINARY_UNSET)) {
        return read_bytes(conversion, &bytes) &&
               give_bits(conversion, bytes, is_spelled_by(conversion, DIALECT_DEBEZIUM));
    }
    if (is_text && is_spelled_by(conversion, DIALECT_DEBEZIUM) && read_connect_base64(conversion, &bytes)) {
        return give_bits(conversion, bytes, true);
    }
    if (is_text && read_binary_digits(value->text, &bits)) {
        return give_whole(conversion, false, bits);
    }
    /* Only 0 and 1 mean the same in both bases, but a number's digits are never binary. */
    struct slice digits = is_text ? slice_trim(value->text) : SLICE("");
    size_t binary = 0;
    for (; binary < digits.length && (digits.bytes[binary] == '0' || digits.bytes[binary] == '1'); binary++) {
    }
    if (binary > 1 && binary == digits.length && conversion->dialect != DIALECT_CANAL) {
        return refuse(conversion, "Send a number, or write binary digits as 0b101",
                      "is text whose digits could be binary or decimal");
    }
    return convert_integer(conversion);
}

/* The server would read 24 as 2024. */
bool convert_year(const struct conversion *conversion) {
    struct decimal number;
    int64_t year = 0;
    if (!read_number(conversion, &number) || !fit_places(conversion, &number, 0)) {
        return false;
    }
    if (!decimal_to_integer(&number, &year) || conversion->value->kind == VALUE_BOOLEAN ||
        (year != 0 && (year < 1901 || year > 2155))) {
        return refuse(conversion, "Send all four digits, or make the column SMALLINT",
                      "is not a year from 1901 to 2155");
    }
    return give_integer(conversion, year);
}

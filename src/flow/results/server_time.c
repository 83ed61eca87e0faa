#include "flow/results/server_time.h"

#include <ctype.h>

#include "value/calendar.h"
#include "value/scanner.h"

enum {
    MOST_PARTS = 6
};

void server_time_round(struct value *value, unsigned digits) {
    int32_t unit = 1;
    for (unsigned i = digits; i < 9; i++) {
        unit *= 10;
    }
    int32_t rounded = (value->time.nanoseconds + unit / 2) / unit * unit;
    value->time.seconds += rounded / NANOSECONDS_PER_SECOND;
    value->time.nanoseconds = rounded % NANOSECONDS_PER_SECOND;
}

static int32_t take_fraction(struct scanner *scanner) {
    int32_t nanoseconds = 0;
    if (scanner_take(scanner, '.')) {
        for (int32_t unit = NANOSECONDS_PER_SECOND / 10; is_digit(scanner_peek(scanner)); unit /= 10) {
            nanoseconds += (*scanner->at++ - '0') * unit;
        }
    }
    return nanoseconds;
}

/* The length of the number that the text is, without its fraction; 0 if it is no number. */
static size_t count_packed_digits(struct scanner scanner) {
    size_t count = 0;
    for (; is_digit(scanner_peek(&scanner)); scanner.at++) {
        count++;
    }
    (void)take_fraction(&scanner);
    return scanner_is_done(&scanner) ? count : 0;
}

/* Any punctuation may part the numbers, and those of the clock may be left out from the end. Digits alone are
 * YYYYMMDDhhmmss or YYYYMMDD, or the same with a short year. */
static bool read_datetime(struct scanner scanner, struct value *value) {
    size_t packed = count_packed_digits(scanner);
    if (packed > 0 && packed != 6 && packed != 8 && packed != 12 && packed != 14) {
        return false;
    }
    int parts[MOST_PARTS] = {0};
    const char *start = scanner.at;
    size_t count = scanner_take_number(&scanner, 1, packed == 6 || packed == 12 ? 2 : 4, &parts[0]) ? 1 : 0;
    parts[0] += scanner.at - start > 2 ? 0 : parts[0] < 70 ? 2000 : 1900;
    for (; count > 0 && count < MOST_PARTS && !scanner_is_done(&scanner); count++) {
        char next = scanner_peek(&scanner);
        scanner.at += packed == 0 && (ispunct((unsigned char)next) || (count == 3 && (next == 'T' || next == ' ')));
        if (!scanner_take_number(&scanner, 1, 2, &parts[count])) {
            return false;
        }
    }
    struct civil civil = {parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], take_fraction(&scanner)};
    if (count < 3 || !scanner_is_done(&scanner) || !calendar_is_valid(&civil)) {
        return false;
    }
    *value = (struct value){.kind = VALUE_DATETIME, .time = {calendar_seconds(&civil), civil.nanosecond, 0}};
    return true;
}

/* hh:mm:ss or hh:mm; digits alone are hhmmss, filled from the right. */
static bool read_clock(struct scanner scanner, struct value *value) {
    int hours = 0;
    int minutes = 0;
    int seconds = 0;
    if (!scanner_take_number(&scanner, 1, 7, &hours)) {
        return false;
    }
    if (!scanner_take(&scanner, ':')) {
        seconds = hours % 100;
        minutes = hours / 100 % 100;
        hours /= 10000;
    } else if (!scanner_take_number(&scanner, 1, 2, &minutes) ||
               (scanner_take(&scanner, ':') && !scanner_take_number(&scanner, 1, 2, &seconds))) {
        return false;
    }
    int32_t nanoseconds = take_fraction(&scanner);
    if (!scanner_is_done(&scanner) || minutes > 59 || seconds > 59) {
        return false;
    }
    *value =
        (struct value){.kind = VALUE_TIME, .time = {((int64_t)hours * 60 + minutes) * 60 + seconds, nanoseconds, 0}};
    return true;
}

/* Of a local time that the clocks showed twice, the server takes the first. */
static void choose_instant(const struct zone *zone, struct value *value) {
    int64_t seconds = 0;
    if (zone_choose_utc(zone, value->time.seconds, true, &seconds) == ZONE_REPEATED) {
        value->kind = VALUE_INSTANT;
        value->time.seconds = seconds;
    }
}

bool server_time_read(const struct conversion *conversion, struct value *value) {
    const struct column *column = conversion->converter->column;
    if (value->kind == VALUE_TEXT || value->kind == VALUE_NUMBER) {
        struct slice text = slice_trim(value->text);
        struct decimal number;
        bool is_read = (column->type == COLUMN_TIME && read_clock(scanner_of(text), value)) ||
                       read_datetime(scanner_of(text), value);
        if (!is_read) { /* The converter knows zones and zero dates, and can say what is wrong with other text. */
            return decimal_parse(text, &number) == DECIMAL_NOT_A_NUMBER ||
                   refuse(conversion, "If it counts from 1970, make a time of it with TO_TIMESTAMP_LTZ",
                          "is a number that spells no date");
        }
    }
    if (value->kind != VALUE_DATETIME && value->kind != VALUE_INSTANT && value->kind != VALUE_TIME) {
        return true;
    }
    server_time_round(value, column->scale);
    if (value->kind == VALUE_DATETIME && column->type == COLUMN_TIME) {
        value->kind = VALUE_TIME;
        value->time.seconds -= calendar_floor_divide(value->time.seconds, SECONDS_PER_DAY) * SECONDS_PER_DAY;
    } else if (value->kind == VALUE_DATETIME && column->type == COLUMN_TIMESTAMP) {
        choose_instant(conversion->converter->zone, value);
    }
    return true;
}

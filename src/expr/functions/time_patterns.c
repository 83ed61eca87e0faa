/* Times to text and back, by Java's patterns. */
#include <math.h>

#include "expr/function.h"
#include "expr/time/date_pattern.h"
#include "expr/time/forms.h"
#include "expr/time_cast.h"

#define USUAL_PATTERN SLICE("yyyy-MM-dd HH:mm:ss")

/* What has been worked out from constants. A pattern or a zone that is NULL comes with each row. */
struct prepared {
    enum pattern_kind kind;
    bool is_for_writing;
    const struct date_pattern *pattern; /* The second argument, or else the usual one. */
    const struct date_pattern *usual;
    const struct zone *zones[3]; /* By argument. */
    const struct zone *utc;
};

static struct prepared *prepare_usual(struct binding *binding) {
    struct prepared *prepared = arena_zeroed(binding->arena, 1, sizeof *prepared);
    struct error err;
    prepared->usual = date_pattern_compile(USUAL_PATTERN, PATTERN_SIMPLE, false, binding->arena, &err);
    prepared->utc = zone_find(SLICE("UTC"), &err);
    INVARIANT(prepared->usual != NULL && prepared->utc != NULL);
    binding->expr->prepared = prepared;
    return prepared;
}

static struct prepared *prepare_pattern(struct binding *binding, enum pattern_kind kind, bool is_for_writing) {
    struct prepared *prepared = prepare_usual(binding);
    const struct datum *text = binding_constant(binding, 1);
    struct error err;
    prepared->kind = kind;
    prepared->is_for_writing = is_for_writing;
    prepared->pattern = binding->count < 2 ? prepared->usual : NULL;
    if (text != NULL && (prepared->pattern = date_pattern_compile(arena_copy(binding->arena, text->text), kind,
                                                                  is_for_writing, binding->arena, &err)) == NULL) {
        (void)binding_refuse(binding, "%s", err.message);
        return NULL;
    }
    return prepared;
}

static const struct date_pattern *pattern_of(const struct call *call) {
    const struct prepared *prepared = call->expr->prepared;
    return prepared->pattern != NULL
               ? prepared->pattern
               : date_pattern_compile(call->arguments[1].text, prepared->kind, prepared->is_for_writing, call->arena,
                                      call->evaluation->err);
}

/* Java's TimeZone has these short names, and takes an offset only after GMT. It reads any other name as UTC, which is
 * never what was meant. */
static const struct zone *find_zone(struct slice name, bool is_historic, struct error *err) {
    static const char *const short_names[][2] = {
        {"JST", "Asia/Tokyo"},          {"IST", "Asia/Kolkata"},     {"ECT", "Europe/Paris"},
        {"PST", "America/Los_Angeles"}, {"CST", "America/Chicago"},  {"AET", "Australia/Sydney"},
        {"BET", "America/Sao_Paulo"},   {"VST", "Asia/Ho_Chi_Minh"},
    };
    for (size_t i = 0; is_historic && i < COUNT_OF(short_names); i++) {
        name = slice_equal(name, slice_of(short_names[i][0])) ? slice_of(short_names[i][1]) : name;
    }
    struct slice offset = slice_from(name, slice_starts_with(name, SLICE("UTC")) ? 3 : 0);
    if (is_historic && (slice_starts_with(offset, SLICE("+")) || slice_starts_with(offset, SLICE("-")))) {
        error_fill(err, ERROR_BAD_RECORD,
                   "Flink takes this zone for UTC, whatever its offset. Write 'UTC', or an offset as in 'GMT+08:00'");
        return NULL;
    }
    const struct zone *zone = zone_find(name, err);
    err->kind = zone == NULL ? ERROR_BAD_RECORD : err->kind;
    return zone;
}

static bool prepare_zone(struct binding *binding, struct prepared *prepared, size_t index) {
    const struct datum *name = binding_constant(binding, index);
    struct error err = {0};
    return name == NULL ||
           (prepared->zones[index] = find_zone(name->text, prepared->kind == PATTERN_SIMPLE, &err)) != NULL ||
           binding_refuse(binding, "%s", err.message);
}

static const struct zone *zone_of(const struct call *call, size_t index) {
    const struct prepared *prepared = call->expr->prepared;
    return prepared->zones[index] != NULL
               ? prepared->zones[index]
               : find_zone(call->arguments[index].text, prepared->kind == PATTERN_SIMPLE, call->evaluation->err);
}

static void write_wall_clock(const struct call *call, const struct date_pattern *pattern, struct datum wall_clock,
                             int32_t offset_seconds, struct datum *result) {
    char nearby[256];
    char *text = pattern->most_bytes <= sizeof nearby ? nearby : arena_allocate(call->arena, pattern->most_bytes);
    size_t length = date_pattern_write(pattern, wall_clock, offset_seconds, text);
    result->text = arena_copy(call->arena, (struct slice){text, length});
}

static void write_instant(const struct call *call, const struct date_pattern *pattern, struct datum instant,
                          const struct zone *zone, struct datum *result) {
    int32_t offset_seconds = dates_historic_offset(zone, instant.time.seconds);
    instant.time.seconds += offset_seconds;
    write_wall_clock(call, pattern, instant, offset_seconds, result);
}

static bool read_instant(const struct call *call, const struct date_pattern *pattern, const struct zone *zone,
                         struct datum *instant) {
    return date_pattern_read_instant(pattern, call->arguments[0].text, zone, call->evaluation->now_ms, instant);
}

static bool date_format(const struct call *call, struct datum *result) {
    const struct prepared *prepared = call->expr->prepared;
    const struct date_pattern *pattern = pattern_of(call);
    struct datum time;
    if (pattern == NULL) {
        return false;
    }
    if (prepared->kind == PATTERN_FORMATTER) {
        time = moment_wall_clock(call_type(call, 0)->kind, &call->arguments[0], call->evaluation->zone);
        write_wall_clock(call, pattern, time, 0, result);
    } else if (read_instant(call, prepared->usual, prepared->utc, &time)) {
        write_wall_clock(call, pattern, time, 0, result);
    } else {
        result->is_null = true;
    }
    return true;
}

static bool prepare_date_format(struct binding *binding) {
    return prepare_pattern(binding, type_is_text(binding->arguments[0]->type) ? PATTERN_SIMPLE : PATTERN_FORMATTER,
                           true) != NULL;
}

static bool from_unixtime(const struct call *call, struct datum *result) {
    const struct date_pattern *pattern = pattern_of(call);
    if (pattern == NULL) {
        return false;
    }
    if (!moment_is_in_reach(call->arguments[0].integer)) {
        return call_fail(call, "the number is too large for seconds since 1970. If it has a smaller unit, divide it");
    }
    write_instant(call, pattern, moment_of(call->arguments[0].integer, 0), call->evaluation->zone, result);
    return true;
}

static bool prepare_simple_writing(struct binding *binding) {
    return prepare_pattern(binding, PATTERN_SIMPLE, true) != NULL;
}

static bool prepare_simple_reading(struct binding *binding) {
    return prepare_pattern(binding, PATTERN_SIMPLE, false) != NULL;
}

static bool seconds_now(const struct call *call, struct datum *result) {
    result->integer = call->evaluation->now_ms / 1000;
    return true;
}

static bool unix_timestamp(const struct call *call, struct datum *result) {
    const struct date_pattern *pattern = pattern_of(call);
    struct datum instant;
    if (pattern == NULL) {
        return false;
    }
    result->integer =
        read_instant(call, pattern, call->evaluation->zone, &instant) ? datum_epoch_ms(instant) / 1000 : INT64_MIN;
    return true;
}

static bool to_date(const struct call *call, struct datum *result) {
    const struct prepared *prepared = call->expr->prepared;
    if (call->count == 1) {
        bool is_read = time_cast_read(call->arguments[0].text, &call->expr->type, prepared->utc, result);
        result->is_null = !is_read;
        return true;
    }
    const struct date_pattern *pattern = pattern_of(call);
    struct datum instant;
    if (pattern == NULL) {
        return false;
    }
    *result = read_instant(call, pattern, prepared->utc, &instant) ? (struct datum){.integer = moment_days(instant)}
                                                                   : DATUM_NULL;
    return true;
}

/* Text that does not fit the pattern is tried in the usual form too. Without a zone, an instant is in UTC. */
static bool to_timestamp(const struct call *call, struct datum *result) {
    struct slice text = call->arguments[0].text;
    const struct date_pattern *pattern = pattern_of(call);
    if (pattern == NULL) {
        return false;
    }
    if (call->count == 1 ? form_read_timestamp(text, FORM_LOOSE, result)
                         : date_pattern_read_wall_clock(pattern, text, result)) {
        *result = moment_truncate(*result, 3);
    } else if (call->count == 1 || !form_read_timestamp(form_trim(text), FORM_LOOSE, result)) {
        *result = DATUM_NULL;
        return call->count > 1 || call->expr->type.kind == TYPE_TIMESTAMP ||
               call_fail(call, "the text is no time such as 2031-04-05 06:07:08. With a pattern, the result is NULL");
    }
    if (call->count < 3) {
        return true;
    }
    const struct zone *zone = zone_of(call, 2);
    if (zone != NULL) {
        *result = moment_to_instant(*result, zone);
    }
    return zone != NULL;
}

static bool prepare_to_timestamp(struct binding *binding) {
    struct prepared *prepared = prepare_pattern(binding, PATTERN_FORMATTER, false);
    return prepared != NULL && prepare_zone(binding, prepared, 2);
}

static bool convert_zone(const struct call *call, struct datum *result) {
    const struct prepared *prepared = call->expr->prepared;
    const struct zone *from = zone_of(call, 1);
    const struct zone *to = from != NULL ? zone_of(call, 2) : NULL;
    struct datum instant;
    if (to == NULL) {
        return false;
    }
    result->is_null = !read_instant(call, prepared->usual, from, &instant);
    if (!result->is_null) {
        write_instant(call, prepared->usual, instant, to, result);
    }
    return true;
}

static bool prepare_convert_zone(struct binding *binding) {
    struct prepared *prepared = prepare_usual(binding);
    prepared->kind = PATTERN_SIMPLE;
    return prepare_zone(binding, prepared, 1) && prepare_zone(binding, prepared, 2);
}

/* In milliseconds, or beyond any year if it is no number. Only a binary float keeps a fraction of a second. */
static int128 count_ms(const struct type *type, const struct datum *number, int unit_ms) {
    if (type_is_integer(*type)) {
        return (int128)number->integer * unit_ms;
    }
    if (type->kind != TYPE_DECIMAL) {
        double ms = number->real * unit_ms;
        return fabs(ms) < 1e18 ? (int64_t)ms : INT64_MAX;
    }
    int128 whole = number->unscaled;
    for (int32_t i = 0; i < type->scale; i++) {
        whole /= 10;
    }
    return whole > INT64_MAX || whole < INT64_MIN ? INT64_MAX : whole * unit_ms;
}

static bool is_in_calendar(int128 ms) {
    return ms >= CALENDAR_FIRST_SECOND * 1000 && ms <= CALENDAR_LAST_SECOND * 1000 + 999;
}

static bool from_epoch(const struct call *call, struct datum *result) {
    int64_t precision = call->count > 1 ? call->arguments[1].integer : 3;
    if (precision != 0 && precision != 3) {
        return call_fail(call, "the precision must be 0 for seconds, or 3 for milliseconds");
    }
    int128 ms = count_ms(call_type(call, 0), &call->arguments[0], precision == 0 ? 1000 : 1);
    result->is_null = !is_in_calendar(ms);
    datum_set_epoch_ms(result, result->is_null ? 0 : (int64_t)ms);
    return true;
}

/* The event time of most tables. */
static bool from_whole_ms(const struct expr *expr, struct evaluation *evaluation, struct datum *result) {
    struct datum spare;
    const struct datum *ms = expr_peek(expr->arguments[0], evaluation, &spare);
    if (ms == NULL) {
        return false;
    }
    if (ms->is_null || !is_in_calendar(ms->integer)) {
        *result = DATUM_NULL;
    } else {
        datum_set_epoch_ms(result, ms->integer);
        result->is_null = false;
    }
    return true;
}

static bool prepare_from_epoch(struct binding *binding) {
    const struct datum *precision = binding_constant(binding, 1);
    if (binding->arguments[0]->type.kind == TYPE_BIGINT &&
        (binding->count == 1 || (precision != NULL && precision->integer == 3))) {
        binding->expr->evaluate = from_whole_ms;
    }
    return precision == NULL || precision->integer == 0 || precision->integer == 3 ||
           binding_refuse(binding, "the precision of TO_TIMESTAMP_LTZ must be 0 for seconds, or 3 for milliseconds. "
                                   "Divide a number of microseconds by 1000");
}

static const struct function functions[] = {
    {.name = "DATE_FORMAT",
     .signatures = {"TIMESTAMP time, STRING pattern -> STRING?", "TIMESTAMP_LTZ time, STRING pattern -> STRING?",
                    "STRING time, STRING pattern -> STRING?"},
     .help =
         "The time written by a pattern of Java's DateTimeFormatter, such as `yyyy-MM-dd HH:mm`. Text is first read "
         "as `yyyy-MM-dd HH:mm:ss`, and its pattern is SimpleDateFormat's.",
     .flags = FUNCTION_USES_ZONE,
     .compute = date_format,
     .prepare = prepare_date_format},
    {.name = "FROM_UNIXTIME",
     .signatures = {"INTEGER seconds, [STRING pattern] -> STRING?"},
     .help = "Seconds since 1970 as text, by a pattern of SimpleDateFormat, or else as `yyyy-MM-dd HH:mm:ss`.",
     .flags = FUNCTION_USES_ZONE,
     .compute = from_unixtime,
     .prepare = prepare_simple_writing},
    {.name = "UNIX_TIMESTAMP",
     .signatures = {"STRING text, [STRING pattern] -> BIGINT"},
     .help = "The seconds since 1970 of text, read as FROM_UNIXTIME writes it. Text that does not fit gives the "
             "smallest BIGINT.",
     .flags = FUNCTION_USES_ZONE,
     .compute = unix_timestamp,
     .prepare = prepare_simple_reading},
    {.name = "UNIX_TIMESTAMP",
     .signatures = {"-> BIGINT!"},
     .help = "The seconds since 1970 at which the record is processed.",
     .flags = FUNCTION_VOLATILE,
     .compute = seconds_now},
    {.name = "TO_DATE",
     .signatures = {"STRING text, [STRING pattern] -> DATE?"},
     .help = "The date in text, by a pattern of SimpleDateFormat, or else as `yyyy-MM-dd`. NULL if it does not fit.",
     .compute = to_date,
     .prepare = prepare_simple_reading},
    {.name = "TO_TIMESTAMP",
     .signatures = {"STRING text, [STRING pattern] -> TIMESTAMP(3)?"},
     .help = "The time in text, by a pattern of DateTimeFormatter, or else as `yyyy-MM-dd HH:mm:ss`. NULL if it fits "
             "neither. An offset in the text changes nothing.",
     .compute = to_timestamp,
     .prepare = prepare_to_timestamp},
    {.name = "TO_TIMESTAMP_LTZ",
     .signatures = {"NUMBER count, [INTEGER precision] -> TIMESTAMP_LTZ(3)?"},
     .help = "The instant that many milliseconds after 1970, or seconds if `precision` is 0. NULL outside the years 0 "
             "to 9999.",
     .compute = from_epoch,
     .prepare = prepare_from_epoch},
    {.name = "TO_TIMESTAMP_LTZ",
     .signatures = {"STRING text, [STRING pattern], [STRING zone] -> TIMESTAMP_LTZ(3)?"},
     .help = "As TO_TIMESTAMP, on the clocks of `zone`, or else of UTC. With no pattern, text that does not fit is an "
             "error.",
     .compute = to_timestamp,
     .prepare = prepare_to_timestamp},
    {.name = "CONVERT_TZ",
     .signatures = {"STRING text, STRING from, STRING to -> STRING?"},
     .help = "Text in the form `yyyy-MM-dd HH:mm:ss`, moved from one zone's clocks to another's. A zone is a name such "
             "as `Asia/Shanghai`, or `GMT+08:00`.",
     .compute = convert_zone,
     .prepare = prepare_convert_zone},
};

const struct function_family time_patterns_family = {"Dates and times", functions, COUNT_OF(functions), NULL, 0};

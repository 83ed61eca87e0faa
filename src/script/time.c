/* The `time` library. It reads no clock. Wherever it takes a time it takes text too, and gives back nil or null. */
#include "script/state.h"
#include "value/time_text.h"
#include "value/zone.h"

enum {
    STEPS_PER_TIME = 20,
    STEPS_PER_ZONE = 200,
    MOST_TIME_TEXT_BYTES = 200
};

static const struct zone *find_zone(lua_State *lua, struct slice name) {
    struct error err = {0};
    const struct zone *zone = zone_find(name, &err);
    if (zone == NULL) {
        script_charge(lua, STEPS_PER_ZONE);
        script_fail(lua, "time zone \"%.60s\": %.400s", arena_copy(&script_of(lua)->scratch, name).bytes, err.message);
    }
    return zone;
}

/* The zone named at `index`, or else the job's. */
static const struct zone *zone_at(lua_State *lua, int index) {
    return find_zone(lua, slice_of(luaL_optstring(lua, index, script_of(lua)->job->time_zone)));
}

static int64_t utc_seconds(lua_State *lua, const struct zone *zone, const struct value *time) {
    int64_t seconds = time->time.seconds;
    if (time->kind == VALUE_INSTANT) {
        return seconds;
    }
    if (time->kind == VALUE_DATE) {
        zone_to_utc(zone, time->time.seconds, &seconds);
        return seconds;
    }
    enum ambiguous_time_policy policy = script_of(lua)->job->ambiguous_times;
    enum zone_match match = zone_choose_utc(zone, time->time.seconds, policy == AMBIGUOUS_TIMES_EARLIER, &seconds);
    if (match != ZONE_ONCE && policy == AMBIGUOUS_TIMES_ERROR) {
        script_fail(lua, "a time %s. Set `ambiguous_times` to earlier or later",
                    match == ZONE_SKIPPED ? "does not exist in its zone: the clocks jumped over it"
                                          : "occurs twice in its zone: the clocks went back over it");
    }
    return seconds;
}

static void check_years(lua_State *lua, const struct value *time) {
    if (time->time.seconds < CALENDAR_FIRST_SECOND || time->time.seconds > CALENDAR_LAST_SECOND) {
        script_fail(lua, "a time is outside the years 0 to 9999. Check its unit");
    }
}

int64_t script_time_seconds(lua_State *lua, const struct value *time) {
    check_years(lua, time);
    return utc_seconds(lua, find_zone(lua, slice_of(script_of(lua)->job->time_zone)), time);
}

static bool read_text(lua_State *lua, struct slice text, const char *format, struct value *time) {
    struct time_text parsed;
    script_charge(lua, STEPS_PER_TIME);
    if (text.length > MOST_TIME_TEXT_BYTES ||
        !(format != NULL ? time_text_read_format(text, format, &parsed) : time_text_read(text, &parsed)) ||
        !parsed.has_date || parsed.has_finer_digits || !calendar_is_valid(&parsed.civil)) {
        return false;
    }
    *time = (struct value){.kind = parsed.has_clock ? VALUE_DATETIME : VALUE_DATE,
                           .time = {calendar_seconds(&parsed.civil), parsed.civil.nanosecond, 0}};
    if (parsed.has_offset) {
        time->time.seconds -= parsed.offset_seconds;
        time->kind = VALUE_INSTANT;
    } else if (parsed.zone_name.length > 0) {
        time->time.seconds = utc_seconds(lua, find_zone(lua, parsed.zone_name), time);
        time->kind = VALUE_INSTANT;
    }
    return true;
}

bool script_read_time(lua_State *lua, int index, struct value *time) {
    const struct value *box = script_box_at(lua, index);
    if (box == NULL) {
        return lua_type(lua, index) == LUA_TSTRING && read_text(lua, script_string_at(lua, index), NULL, time);
    }
    *time = *box;
    time->sql_type = NULL;
    return box->kind == VALUE_DATE || box->kind == VALUE_DATETIME || box->kind == VALUE_INSTANT ||
           box->kind == VALUE_TIME;
}

static struct value check_time(lua_State *lua) {
    struct value time;
    if (!script_read_time(lua, 1, &time) || time.kind == VALUE_TIME) {
        script_fail(lua,
                    "a time function was given a %s that is no date. Use time.from_epoch for a number, and "
                    "time.parse with a format for unusual text",
                    script_type_name(lua, 1));
    }
    check_years(lua, &time);
    return time;
}

/* What a clock in the zone at `zone_index` shows. A time without a zone is taken as it is. */
static struct civil check_civil(lua_State *lua, int zone_index, int32_t *offset_seconds) {
    struct value time = check_time(lua);
    const struct zone *zone = zone_at(lua, zone_index);
    int64_t seconds = time.time.seconds;
    if (time.kind != VALUE_INSTANT) {
        zone_to_utc(zone, time.time.seconds, &seconds);
    }
    *offset_seconds = zone_offset_at(zone, seconds);
    return calendar_civil(time.time.seconds + (time.kind == VALUE_INSTANT ? *offset_seconds : 0),
                          time.time.nanoseconds);
}

static int push_time(lua_State *lua, const struct value *time) {
    check_years(lua, time);
    script_push_box(lua, time);
    return 1;
}

/* Nanoseconds in one unit. */
static struct decimal check_unit(lua_State *lua, int index) {
    static const char *const names[] = {"ns", "us", "ms", "s", "m", "h", "d", NULL};
    static const int64_t sizes[] = {1, 1000, 1000000, 1000000000, 60000000000, 3600000000000, 86400000000000};
    struct decimal size;
    decimal_from_integer(sizes[luaL_checkoption(lua, index, NULL, names)], &size);
    return size;
}

/* Adds the count at `index`, of the unit that follows it. */
static void add_span(lua_State *lua, int index, struct value *time) {
    struct decimal unit = check_unit(lua, index + 1);
    struct decimal span;
    luaL_argcheck(lua, script_to_decimal(lua, index, &span), index, "number expected");
    bool fits = decimal_multiply(&span, &unit, &span) && decimal_whole_digits(&span) <= 21;
    luaL_argcheck(lua, fits, index, "it is too large for its unit");
    decimal_round(&span, 0);
    __int128 nanoseconds = 0;
    for (int i = 0; i < decimal_whole_digits(&span); i++) {
        nanoseconds = nanoseconds * 10 + (i < span.count ? span.digits[i] - '0' : 0);
    }
    nanoseconds = time->time.nanoseconds + (span.is_negative ? -nanoseconds : nanoseconds);
    int32_t rest = (int32_t)(nanoseconds % NANOSECONDS_PER_SECOND);
    time->time.seconds += (int64_t)(nanoseconds / NANOSECONDS_PER_SECOND) - (rest < 0);
    time->time.nanoseconds = rest < 0 ? rest + NANOSECONDS_PER_SECOND : rest;
}

static int time_parse(lua_State *lua) {
    const char *format = luaL_optstring(lua, 2, NULL);
    struct error err = {0};
    struct value time;
    if (format == NULL) {
        time = check_time(lua);
    } else if (!time_text_check_format(format, &err)) {
        script_fail(lua, "time.parse: %.400s", err.message);
    } else if (!read_text(lua, script_make_text(lua, 1), format, &time)) {
        script_fail(lua, "time.parse was given text that is no date in the format \"%.100s\"", format);
    }
    if (!lua_isnoneornil(lua, 3)) {
        time.time.seconds = utc_seconds(lua, zone_at(lua, 3), &time);
        time.kind = VALUE_INSTANT;
    }
    return push_time(lua, &time);
}

static int time_from_epoch(lua_State *lua) {
    struct value time = {.kind = VALUE_INSTANT};
    add_span(lua, 1, &time);
    return push_time(lua, &time);
}

static int time_to_epoch(lua_State *lua) {
    struct value time = check_time(lua);
    struct decimal unit = check_unit(lua, 2);
    struct decimal count;
    struct decimal nanoseconds;
    decimal_from_integer(script_time_seconds(lua, &time), &count);
    count.exponent += count.count > 0 ? 9 : 0;
    decimal_from_integer(time.time.nanoseconds, &nanoseconds);
    decimal_add(&count, &nanoseconds, &count);
    lua_settop(lua, 0);
    script_push_decimal(lua, &count, 0);
    script_push_decimal(lua, &unit, 0);
    script_calculate(lua, SCRIPT_FLOOR_DIVIDE);
    return 1;
}

static int time_add(lua_State *lua) {
    struct value time = check_time(lua);
    add_span(lua, 2, &time);
    if (time.kind == VALUE_DATE && (time.time.seconds % SECONDS_PER_DAY != 0 || time.time.nanoseconds != 0)) {
        time.kind = VALUE_DATETIME;
    }
    return push_time(lua, &time);
}

static int time_date(lua_State *lua) {
    int32_t offset_seconds = 0;
    struct civil civil = check_civil(lua, 2, &offset_seconds);
    int64_t days = calendar_days(civil.year, civil.month, civil.day);
    return push_time(lua, &(struct value){.kind = VALUE_DATE, .time = {.seconds = days * SECONDS_PER_DAY}});
}

static int time_parts(lua_State *lua) {
    static const char *const names[] = {"year", "month", "day", "hour", "minute", "second", "nanosecond", "weekday"};
    int32_t offset_seconds = 0;
    struct civil civil = check_civil(lua, 2, &offset_seconds);
    int weekday = (calendar_weekday(calendar_days(civil.year, civil.month, civil.day)) + 6) % 7 + 1;
    int parts[] = {civil.year,   civil.month,  civil.day,        civil.hour,
                   civil.minute, civil.second, civil.nanosecond, weekday};
    lua_createtable(lua, 0, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        lua_pushinteger(lua, parts[i]);
        lua_setfield(lua, -2, names[i]);
    }
    return 1;
}

static int time_format(lua_State *lua) {
    static const char directives[] = "YmdHMSf";
    static const int widths[] = {4, 2, 2, 2, 2, 2, 6};
    int32_t offset = 0;
    struct civil civil = check_civil(lua, 3, &offset);
    int parts[] = {civil.year, civil.month, civil.day, civil.hour, civil.minute, civil.second, civil.nanosecond / 1000};
    const char *format = luaL_checkstring(lua, 2);
    script_charge(lua, strlen(format));
    struct buffer *text = script_empty_text(lua);
    for (; *format != '\0'; format++) {
        const char *found = NULL;
        if (*format != '%' || *++format == '%') {
            buffer_append_byte(text, *format);
        } else if (*format == 'z') {
            int minutes = (offset < 0 ? -offset : offset) / 60;
            buffer_format(text, "%c%02d%02d", offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
        } else if ((found = memchr(directives, *format, sizeof directives - 1)) != NULL) {
            buffer_format(text, "%0*d", widths[found - directives], parts[found - directives]);
        } else {
            script_fail(lua, "time.format knows only %%Y %%m %%d %%H %%M %%S %%f %%z and %%%%");
        }
    }
    lua_pushlstring(lua, buffer_text(text), text->length);
    return 1;
}

static int call_unless_missing(lua_State *lua) {
    luaL_checkany(lua, 1);
    if (lua_isnil(lua, 1) || script_is_kind(lua, 1, VALUE_NULL)) {
        lua_settop(lua, 1);
        return 1;
    }
    script_charge(lua, STEPS_PER_TIME + script_string_at(lua, 2).length);
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

void script_open_time(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"parse", time_parse}, {"from_epoch", time_from_epoch}, {"to_epoch", time_to_epoch}, {"add", time_add},
        {"date", time_date},   {"parts", time_parts},           {"format", time_format}};
    lua_newtable(lua);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        lua_pushcfunction(lua, functions[i].func);
        lua_pushcclosure(lua, call_unless_missing, 1);
        lua_setfield(lua, -2, functions[i].name);
    }
    lua_setfield(lua, -2, "time");
}

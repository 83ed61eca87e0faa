/* Compiles a mapping, so that every mistake in its settings shows before a record does. */
#include <stdlib.h>

#include "base/text.h"
#include "mapping/source.h"
#include "script/script.h"

static const struct column_settings NO_SETTINGS;

static struct mapping *create(const struct mapping_context *context, size_t count) {
    struct mapping *mapping = memory_allocate(1, sizeof *mapping);
    mapping->context = *context;
    mapping->matcher = matcher_create();
    pthread_mutex_init(&mapping->held.lock, NULL);
    mapping->sources = arena_zeroed(&mapping->arena, count + 1, sizeof *mapping->sources);
    mapping->source_count = count;
    return mapping;
}

void mapping_destroy(struct mapping *mapping) {
    if (mapping == NULL) {
        return;
    }
    for (size_t i = 0; i < mapping->source_count; i++) {
        converter_release(&mapping->sources[i].converter);
    }
    matcher_destroy(mapping->matcher);
    json_layout_release(&mapping->flat.layout);
    pthread_mutex_destroy(&mapping->held.lock);
    arena_release(&mapping->held.arena);
    arena_release(&mapping->arena);
    free(mapping);
}

void mapping_leave_out(struct mapping *mapping, size_t index) {
    mapping->sources[index].kind = SOURCE_NOTHING;
    relevance_prepare(mapping);
}

static bool compile_path(struct mapping *mapping, struct source *source, const char *from, struct error *err) {
    if (!path_parse(from, &mapping->arena, &source->path, err)) {
        return false;
    }
    const struct path *path = &source->path;
    if ((path->root == PATH_PARENT || path->root == PATH_INDEX) && mapping->context.sink->each == NULL) {
        return error_set(err, ERROR_SETUP, "\"%s\" needs `each` on its sink", from);
    }
    bool is_in_row = path->root == PATH_ROW;
    source->kind = is_in_row && path->step_count == 1 ? SOURCE_FIELD : SOURCE_PATH;
    mapping->reads_whole_value |= path->root == PATH_VALUE && path->step_count == 0;
    if ((is_in_row || path->root == PATH_VALUE) && path->step_count > 0 && path->steps[0].name.bytes != NULL) {
        source->pick = matcher_want(mapping->matcher, path->steps[0].name, false);
    }
    if (is_in_row && source->kind == SOURCE_PATH) {
        source->whole_pick = matcher_want(mapping->matcher, slice_of(from), false);
    }
    return true;
}

static bool compile_expression(struct mapping *mapping, struct source *source, struct error *err) {
    const struct column_settings *settings = source->converter.settings;
    INVARIANT(mapping->context.script != NULL);
    source->kind = SOURCE_EXPRESSION;
    source->expression = script_compile(mapping->context.script, settings->where, settings->expr, err);
    matcher_note_expression(mapping->matcher, settings->expr);
    return source->expression != NULL;
}

/* The converter's settings, column and target are set. `from` is NULL if the source is already settled. */
static bool compile(struct mapping *mapping, struct source *source, const char *from, struct error *err) {
    struct converter *converter = &source->converter;
    converter->job = mapping->context.job;
    converter->facts = mapping->context.facts;
    converter->zero_dates = mapping->context.zero_dates;
    source->is_not_null = converter->column != NULL && !converter->column->is_nullable && !converter->as_instant;
    if (converter->settings->expr != NULL && !compile_expression(mapping, source, err)) {
        return false;
    }
    if (!converter_prepare(converter, err) ||
        (from != NULL && converter->settings->expr == NULL && !compile_path(mapping, source, from, err))) {
        return converter->settings->where != NULL && error_prefix(err, "%s", converter->settings->where);
    }
    return true;
}

static bool refuse_missing_column(const struct mapping *mapping, const struct column_settings *settings,
                                  const struct table *table, struct error *err) {
    const char **names = memory_allocate(table->column_count + 1, sizeof *names);
    for (size_t i = 0; i < table->column_count; i++) {
        names[i] = table->columns[i].name;
    }
    error_fill(err, ERROR_SETUP, "%s: %s has no column \"%s\". Add it, or correct the name; the nearest is \"%s\"",
               settings->where, mapping->table_name, settings->name,
               text_nearest(slice_of(settings->name), names, table->column_count));
    free(names);
    return false;
}

static bool attach_settings(struct mapping *mapping, const struct column_settings *settings, const struct table *table,
                            struct error *err) {
    size_t index = 0;
    while (index < table->column_count &&
           !name_equal_fold(slice_of(table->columns[index].name), slice_of(settings->name))) {
        index++;
    }
    if (index == table->column_count) {
        return refuse_missing_column(mapping, settings, table, err);
    }
    struct converter *converter = &mapping->sources[index].converter;
    if (converter->settings != NULL) {
        return error_set(err, ERROR_SETUP, "%s: column \"%s\" is set twice. Remove one", settings->where,
                         settings->name);
    }
    if (table->columns[index].is_generated) {
        return error_set(err, ERROR_SETUP, "%s: the server generates %s.%s. Remove it from `columns`", settings->where,
                         mapping->table_name, settings->name);
    }
    converter->settings = settings;
    return true;
}

/* Every column's name is wanted, even where it is not read, since such a field needs no new column. */
static bool compile_column(struct mapping *mapping, const struct table *table, size_t index, struct error *err) {
    const struct column *column = &table->columns[index];
    struct source *source = &mapping->sources[index];
    const struct column_settings *settings =
        source->converter.settings != NULL ? source->converter.settings : &NO_SETTINGS;
    bool is_mirrored = slice_equal(slice_of(mapping->context.sink->table), SLICE("*"));
    const char *name = arena_format(&mapping->arena, "%s.%s", mapping->table_name, column->name);
    source->converter = (struct converter){
        .settings = settings,
        .column = column,
        .target = name,
        .subject = name,
        .home = is_mirrored ? "under `columns` (in a sink for this table, which the mirror's `where` leaves out)"
                            : "under `columns`",
        .may_be_like_source = true,
        .server = table->server,
    };
    source->kind = column->is_generated ? SOURCE_NOTHING : SOURCE_FIELD;
    source->pick = matcher_want(mapping->matcher, slice_of(column->name), true);
    /* A column's own name, where `from` defaulted to it, is no path, whatever it holds. */
    bool is_own_name = settings->from == NULL || settings->from == settings->name;
    return compile(mapping, source, is_own_name ? NULL : settings->from, err);
}

struct mapping *mapping_for_table(const struct mapping_context *context, const struct sink_settings *sink,
                                  const struct table *table, struct error *err) {
    struct mapping *mapping = create(context, table->column_count);
    mapping->table_name = arena_format(&mapping->arena, "%s.%s", table->database, table->name);
    mapping->unknown_fields = sink->unknown_fields;
    mapping->is_choosy = sink->only_columns;
    for (size_t i = 0; sink->each == NULL && i < context->job->sink_count; i++) {
        const char *each = context->job->sinks[i].each;
        struct path list;
        if (each != NULL && path_parse(each, &mapping->arena, &list, err) && list.root == PATH_ROW) {
            matcher_want(mapping->matcher, list.steps[0].name, false); /* It has a table of its own. */
        }
    }
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < sink->columns.count; i++) {
        is_sound = attach_settings(mapping, &sink->columns.items[i], table, err);
    }
    for (size_t i = 0; is_sound && i < table->column_count; i++) {
        is_sound = compile_column(mapping, table, i, err);
    }
    if (!is_sound) {
        mapping_destroy(mapping);
        return NULL;
    }
    relevance_prepare(mapping);
    return mapping;
}

static const char *name_parameter(struct arena *arena, const struct mapping_parameter *parameter, size_t index) {
    if (parameter->as_instant) {
        return "the rollup's time";
    }
    const char *name = parameter->column != NULL ? parameter->column->name : parameter->settings->name;
    return name != NULL ? arena_format(arena, "column %s", name) : arena_format(arena, "parameter %zu", index + 1);
}

/* A rollup's short forms have no room for a setting, so this shows the long one. */
static const char *find_home(struct arena *arena, const struct sink_settings *sink,
                             const struct column_settings *settings) {
    const struct rollup_settings *rollup = sink->rollup;
    if (rollup == NULL) {
        return sink->sql != NULL ? "in its item of `params` ({from: FIELD, ...})" : "under `columns`";
    }
    for (size_t i = 0; i < rollup->set_count; i++) {
        if (settings == &rollup->set[i].column) {
            return arena_format(arena, "in the rollup's `set` ({%s: {from: FIELD, ...}})",
                                aggregate_names[rollup->set[i].function]);
        }
    }
    return settings == &rollup->time ? "in the rollup's `time` ({from: FIELD, ...})"
                                     : "in the rollup's `by` ({COLUMN: {from: FIELD, ...}})";
}

struct mapping *mapping_for_list(const struct mapping_context *context, const struct mapping_parameter *parameters,
                                 size_t count, struct error *err) {
    struct mapping *mapping = create(context, count);
    const struct sink_settings *sink = context->sink;
    for (size_t i = 0; i < count; i++) {
        mapping->sources[i].may_be_absent = parameters[i].may_be_absent;
        const char *name = name_parameter(&mapping->arena, &parameters[i], i);
        mapping->sources[i].converter = (struct converter){
            .settings = parameters[i].settings,
            .column = parameters[i].column,
            .target = name,
            .subject = arena_format(&mapping->arena, "%s in %s", name, sink->sql != NULL ? sink->sql : sink->name),
            .home = find_home(&mapping->arena, sink, parameters[i].settings),
            .may_be_like_source = parameters[i].column != NULL && sink->rollup == NULL,
            .server = context->server != NULL ? *context->server : (struct server_facts){0},
            .as_instant = parameters[i].as_instant,
        };
        if (!compile(mapping, &mapping->sources[i], parameters[i].settings->from, err)) {
            mapping_destroy(mapping);
            return NULL;
        }
    }
    relevance_prepare(mapping);
    return mapping;
}

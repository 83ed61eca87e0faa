#include "flow/results/outlet.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "flow/results/table_text.h"
#include "value/names.h"

static const struct step *input_of(const struct outlet *outlet) {
    return outlet->step->inputs[0];
}

static bool make_table(const struct outlet *outlet, const struct target_context *context, const char *database,
                       struct error *err) {
    struct buffer sql = {0};
    table_text_write(outlet->step, database, context->settings->table, &sql);
    bool is_made = false;
    if (context->settings->create && !context->options.is_read_only) {
        log_info("making the table %s.%s", database, context->settings->table);
        is_made = connection_execute(context->site.connection, err, "%r", buffer_text(&sql));
    } else {
        int code = err->code;
        error_fill(err, ERROR_SETUP, "the table %s.%s does not exist. Correct 'table-name', or run: %s", database,
                   context->settings->table, buffer_text(&sql));
        err->code = code;
    }
    buffer_release(&sql);
    return is_made;
}

static struct table *load_table(const struct outlet *outlet, const struct target_context *context, struct error *err) {
    const char *database = sink_database(context);
    struct table *table = site_load_table(&context->site, database, context->settings->table, err);
    if (table == NULL && table_is_missing(err) && context->site.declared == NULL && database != NULL &&
        make_table(outlet, context, database, err)) {
        table = site_load_table(&context->site, database, context->settings->table, err);
    }
    return table;
}

static bool find_cell(const struct table *table, struct outlet_column *column, struct error *err) {
    for (column->cell = 0; column->cell < table->column_count; column->cell++) {
        const struct column *stored = &table->columns[column->cell];
        if (name_equal_fold(slice_of(stored->name), slice_of(column->name))) {
            return !stored->is_generated ||
                   error_set(err, ERROR_SETUP, "the server generates %s.%s.%s. Remove it from the CREATE TABLE",
                             table->database, table->name, stored->name);
        }
    }
    const char **names = (const char **)memory_allocate(table->column_count + 1, sizeof *names);
    for (size_t i = 0; i < table->column_count; i++) {
        names[i] = table->columns[i].name;
    }
    error_fill(err, ERROR_SETUP, "%s.%s has no column \"%s\". Add it, or correct the name; the nearest is \"%s\"",
               table->database, table->name, column->name,
               text_nearest(slice_of(column->name), names, table->column_count));
    free((void *)names);
    return false;
}

/* The input's column that fills a cell, or their count. */
static size_t column_of_cell(const struct outlet *outlet, size_t cell) {
    size_t index = 0;
    while (index < outlet->column_count && outlet->columns[index].cell != cell) {
        index++;
    }
    return index;
}

static bool bind_columns(struct outlet *outlet, const struct table *table, struct error *err) {
    const struct sink_step *sink = &outlet->step->sink;
    outlet->columns = arena_zeroed(&outlet->arena, sink->columns.count, sizeof *outlet->columns);
    for (size_t i = 0; i < sink->columns.count; i++) {
        const struct declared_column *declared = &sink->table->table->columns[sink->columns.items[i]];
        struct outlet_column *column = &outlet->columns[i];
        *column = (struct outlet_column){.name = declared->name, .is_not_null = declared->type.is_not_null};
        if (!find_cell(table, column, err)) {
            return false;
        }
        if (column_of_cell(outlet, column->cell) < i) {
            return error_set(err, ERROR_SETUP,
                             "two columns of %s are named \"%s\" to MySQL, which ignores case. "
                             "Remove one",
                             sink->table->table->name, column->name);
        }
        outlet->column_count++;
    }
    return true;
}

static bool is_listed(struct column_list list, size_t column) {
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i] == column) {
            return true;
        }
    }
    return false;
}

/* Whether it lies within the declared key or, if there is none, within what the INSERT fills. */
static bool fits(const struct outlet *outlet, const struct unique_key *key) {
    struct column_list declared = outlet->step->sink.key;
    for (size_t i = 0; i < key->column_count; i++) {
        size_t column = column_of_cell(outlet, key->columns[i]);
        if (column == outlet->column_count || (declared.count > 0 && !is_listed(declared, column))) {
            return false;
        }
    }
    return !key->is_partial;
}

static bool refuse_keys(const struct outlet *outlet, const struct table *table, struct error *err) {
    const struct step *input = input_of(outlet);
    struct column_list declared = outlet->step->sink.key;
    struct column_list key = declared.count == 0 && input->unique_key_count > 0 ? input->unique_keys[0] : declared;
    struct buffer names = {0};
    for (size_t i = 0; i < key.count; i++) {
        sql_append(&names, i > 0 ? ", %n" : "%n", outlet->columns[key.items[i]].name);
    }
    error_fill(err, ERROR_SETUP, "%s.%s has no unique key %s. Run: ALTER TABLE %s ADD UNIQUE (%s)", table->database,
               table->name,
               declared.count > 0 ? "on the columns of the script's PRIMARY KEY, so its rows would pile up"
                                  : "among the columns of the INSERT, whose rows are updated and must be found by one",
               table->quoted, key.count > 0 ? buffer_text(&names) : "the columns that name a row");
    buffer_release(&names);
    return false;
}

static bool choose_key(struct outlet *outlet, const struct table *table, struct error *err) {
    const struct unique_key *key = table->keys;
    while (key < table->keys + table->key_count && !fits(outlet, key)) {
        key++;
    }
    if (key == table->keys + table->key_count) {
        return refuse_keys(outlet, table, err);
    }
    const char **names = (const char **)arena_zeroed(&outlet->arena, key->column_count, sizeof *names);
    for (size_t i = 0; i < key->column_count; i++) {
        names[i] = arena_copy_text(&outlet->arena, table->columns[key->columns[i]].name);
        outlet->columns[column_of_cell(outlet, key->columns[i])].finds_row = true;
    }
    outlet->settings.key = (struct text_list){names, key->column_count};
    for (size_t i = 0; i < outlet->step->sink.key.count; i++) {
        outlet->columns[outlet->step->sink.key.items[i]].finds_row = true;
    }
    return true;
}

/* Whether a minus may come out of it otherwise than its plus did: state gives back what it gave, and the steps after it
 * work that out anew. */
static bool may_alter_minuses(const struct step *step) {
    if (step->changes == CHANGES_APPEND || step_keeps_state(step)) {
        return false;
    }
    bool may_alter = step->kind == STEP_SCAN || step->kind == STEP_LOOKUP ||
                     (step->kind == STEP_EXPAND && step->expand.collection->is_volatile);
    for (size_t i = 0; step->kind == STEP_CALC && i < step->calc.columns.count; i++) {
        may_alter |= step->calc.columns.items[i]->is_volatile;
    }
    for (size_t i = 0; !may_alter && i < step->input_count; i++) {
        may_alter = may_alter_minuses(step->inputs[i]);
    }
    return may_alter;
}

/* The columns that tell the query's rows apart where the table's key does not. A key of the query's, or else all. */
static void widen_deletes(struct outlet *outlet) {
    const struct step *input = input_of(outlet);
    for (size_t k = 0; k < input->unique_key_count; k++) {
        bool is_within = true;
        for (size_t i = 0; i < input->unique_keys[k].count; i++) {
            is_within &= outlet->columns[input->unique_keys[k].items[i]].finds_row;
        }
        if (is_within) {
            return;
        }
    }
    for (size_t i = 0; i < outlet->column_count; i++) {
        outlet->columns[i].finds_row |=
            input->unique_key_count > 0 ? is_listed(input->unique_keys[0], i) : outlet->netting.has_true_minuses;
    }
}

/* A minus takes back only a plus that its delete would find. */
static void set_netting_key(struct outlet *outlet) {
    size_t *columns = arena_zeroed(&outlet->arena, outlet->column_count, sizeof *columns);
    size_t count = 0;
    for (size_t i = 0; i < outlet->column_count; i++) {
        if (outlet->columns[i].finds_row) {
            columns[count++] = i;
        }
    }
    outlet->netting.key = (struct column_list){columns, count};
}

static bool settle_writing(struct outlet *outlet, const struct table *table, struct error *err) {
    const struct step *input = input_of(outlet);
    bool appends = input->changes == CHANGES_APPEND;
    bool has_key = outlet->step->sink.key.count > 0;
    outlet->settings.mode = appends && !has_key ? MODE_INSERT : MODE_PATCH;
    outlet->settings.deletes = appends ? DELETES_IGNORE : outlet->settings.deletes;
    outlet->settings.key = (struct text_list){0};
    outlet->netting.step = input;
    outlet->netting.has_true_minuses = input->changes == CHANGES_RETRACT && !may_alter_minuses(input);
    if (outlet->settings.mode == MODE_PATCH && !choose_key(outlet, table, err)) {
        return false;
    }
    if (!appends && !has_key) {
        widen_deletes(outlet);
    }
    set_netting_key(outlet);
    return true;
}

/* A delete must find the very row that it takes back, and not one that has replaced it under an equal key. */
static void match_deletes(struct outlet *outlet, struct target *target) {
    for (size_t i = 0; target->kind == TARGET_KEYED && i < outlet->column_count; i++) {
        struct outlet_column *column = &outlet->columns[i];
        struct column_role *role = &target->roles[column->cell];
        role->is_matched = column->finds_row && (!role->is_key || column_holds_text(target->columns[column->cell]));
        role->is_matched &= column->cell != target->version && !role->is_delete_mark;
        target->matches_deletes |= role->is_matched;
        column->finds_row |= column->cell == target->version;
    }
}

static bool attach(struct outlet *outlet, const struct target_context *context, struct target *target,
                   struct error *err) {
    for (size_t i = 0; i < outlet->column_count; i++) {
        struct outlet_column *column = &outlet->columns[i];
        const struct column *stored = target->columns[column->cell];
        const char *name = arena_format(&outlet->arena, "%s.%s", target->label, stored->name);
        column->storer = (struct storer){.type = input_of(outlet)->columns[i].type,
                                         .converter = {.job = target->job,
                                                       .column = stored,
                                                       .target = name,
                                                       .subject = name,
                                                       .zero_dates = context->mapping.zero_dates,
                                                       .server = target->table->server}};
        if (!storer_prepare(&column->storer, err)) {
            return false;
        }
    }
    for (size_t cell = 0; cell < target->cell_count; cell++) {
        outlet->lacks_required |=
            target->roles[cell].is_required && column_of_cell(outlet, cell) == outlet->column_count;
    }
    if (target->version != SIZE_MAX && column_of_cell(outlet, target->version) == outlet->column_count) {
        return error_set(err, ERROR_SETUP,
                         "`version` names a column that the INSERT does not fill. Name one that it does");
    }
    for (size_t i = 0; i < target->mark_count; i++) {
        if (target->marks[i].mapping != NULL) {
            return error_set(err, ERROR_SETUP,
                             "in a script `deletes` sets only constants, since a row has no one record");
        }
    }
    match_deletes(outlet, target);
    outlet->target = target;
    return true;
}

struct target *outlet_open(struct outlet *outlet, const struct target_context *context, struct error *err) {
    outlet->settings = *context->settings;
    struct target_context own = *context;
    own.settings = own.mapping.sink = &outlet->settings;
    struct table *table = load_table(outlet, context, err);
    bool is_bound = table != NULL && bind_columns(outlet, table, err) && settle_writing(outlet, table, err);
    struct target *target = is_bound ? target_open(&own, err) : NULL;
    if (target != NULL &&
        !(target->table->fingerprint == table->fingerprint
              ? attach(outlet, context, target, err)
              : error_set(err, ERROR_UNAVAILABLE, "%s changed while it was being read", target->label))) {
        target_destroy(target);
        target = NULL;
    }
    table_destroy(table);
    return target;
}

void outlet_close(struct outlet *outlet) {
    for (size_t i = 0; i < outlet->column_count; i++) {
        if (outlet->columns[i].storer.store != NULL) {
            converter_release(&outlet->columns[i].storer.converter);
        }
    }
    buffer_release(&outlet->netting.packed);
    arena_release(&outlet->arena);
    *outlet = (struct outlet){.step = outlet->step};
}

static bool store_null(const struct outlet *outlet, const struct outlet_column *column, struct cell *cell,
                       struct error *err) {
    const struct target *target = outlet->target;
    const struct column *stored = target->columns[column->cell];
    const char *cause = column->cell == target->version ? "it is the version of"
                        : target->kind == TARGET_KEYED && target->roles[column->cell].is_key
                            ? "it is part of the key of"
                        : column->is_not_null                                ? "the script declares it NOT NULL in"
                        : !stored->is_nullable && !stored->is_auto_increment ? "it is NOT NULL in"
                                                                             : NULL;
    cell->kind = stored->is_auto_increment ? CELL_ABSENT : CELL_NULL;
    return cause == NULL ||
           error_set(err, ERROR_BAD_RECORD,
                     "\"%s\" is NULL, but %s %s. Give it a value with COALESCE, or leave such rows out with WHERE",
                     column->name, cause, target->label);
}

static bool store(struct outlet *outlet, size_t index, const struct datum *datum, const struct storing *storing,
                  struct cell *cells) {
    struct outlet_column *column = &outlet->columns[index];
    if (datum->is_null) {
        return store_null(outlet, column, &cells[column->cell], storing->err);
    }
    if (column->storer.store(&column->storer, datum, storing, &cells[column->cell])) {
        return true;
    }
    struct error cause = *storing->err;
    return error_set(storing->err, ERROR_BAD_RECORD, "\"%s\" %s", column->name, cause.message);
}

bool outlet_make_row(struct outlet *outlet, const struct tuple *tuple, const struct storing *storing, struct row *row) {
    const struct target *target = outlet->target;
    target_note_reached(target);
    if (tuple->sign < 0 && outlet->settings.deletes == DELETES_IGNORE) {
        row->target = NULL;
        return true;
    }
    bool is_keyed = target->kind == TARGET_KEYED;
    size_t size = (target->cell_count + (is_keyed ? 1 : 0)) * sizeof(struct cell); /* See target/key_change.h. */
    struct cell *cells = memset(arena_allocate(storing->arena, size), 0, size);
    *row = (struct row){.target = target, .cells = cells, .op = is_keyed ? ROW_PATCH : ROW_INSERT};
    for (size_t i = 0; i < outlet->column_count; i++) {
        const struct outlet_column *column = &outlet->columns[i];
        bool is_needed =
            tuple->sign > 0 || (column->finds_row && (column->cell != target->version || !tuple->fields[i].is_null));
        if (is_needed && !store(outlet, i, &tuple->fields[i], storing, cells)) {
            row->target = NULL;
            /* What the table cannot hold was never written, so needs no delete. But a source may have left it out. */
            return tuple->sign < 0 && (input_of(outlet)->is_after_state || !tuple->fields[i].is_null);
        }
    }
    if (tuple->sign < 0) {
        for (size_t i = 0; i < target->mark_count; i++) {
            cells[target->marks[i].index] = target->marks[i].constant;
        }
        row->op = ROW_DELETE;
        return true;
    }
    row->needs_stored = is_keyed && outlet->lacks_required;
    return is_keyed || !outlet->lacks_required || row_check_complete(row, storing->err);
}

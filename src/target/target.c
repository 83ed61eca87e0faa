#include "target/target.h"

#include <stdlib.h>

#include "convert/job_zone.h"
#include "target/rollup.h"

bool target_require_transactions(const struct table *table, struct error *err) {
    return table->is_transactional ||
           error_set(err, ERROR_SETUP,
                     "%s.%s uses the engine %s, which is not transactional, so a failed checkpoint could not be "
                     "undone. Run: ALTER TABLE %s ENGINE=InnoDB",
                     table->database, table->name, table->engine, table->quoted);
}

bool target_load_table(struct target *target, const struct target_context *context, const char *database,
                       const char *name, struct error *err) {
    database = database != NULL ? database : context->site.url->database;
    target->table = site_load_table(&context->site, database, name, err);
    const struct table *table = target->table;
    if (table == NULL || !job_zone_check_table(context->mapping.job, table, err)) {
        return false;
    }
    target->label = arena_format(&target->arena, "%s.%s", table->database, table->name);
    return target_require_transactions(table, err);
}

void target_set_columns(struct target *target, const struct column **columns, size_t count) {
    const struct table *table = target->table;
    target->columns = columns;
    target->cell_count = count;
    target->roles = arena_zeroed(&target->arena, count, sizeof *target->roles);
    for (size_t i = 0; i < count; i++) {
        const struct column *column = columns[i];
        if (column == NULL) {
            continue;
        }
        struct column_role *role = &target->roles[i];
        bool is_servers = column->is_generated || column->is_auto_increment;
        role->is_required = !column->has_default && !is_servers;
        role->is_kept = is_servers || role->is_required || column->default_is_computed || column->updates_itself;
        role->absent_is_null = column->default_is_null || column->is_auto_increment;
        /* Only MariaDB decodes each character of a parameter. */
        role->goes_raw = table != NULL && table->server.is_mariadb && table_takes_raw_text(table, column);
    }
}

size_t target_cell_of(const struct target *target, const struct column *column) {
    size_t index = 0;
    while (index < target->cell_count && target->columns[index] != column) {
        index++;
    }
    return index;
}

bool target_updates(const struct target *target) {
    return target->kind != TARGET_APPEND || target->settings->on_duplicate == DUPLICATE_IGNORE;
}

bool target_deletes(const struct target *target) {
    const struct sink_settings *settings = target->settings;
    return target->parents != NULL ||
           (target->kind != TARGET_APPEND && target->kind != TARGET_ROLLUP && target->mark_count == 0 &&
            (settings->deletes == DELETES_APPLY || settings->truncates == TRUNCATES_APPLY));
}

struct target *target_create(const struct target_context *context) {
    struct target *target = memory_allocate(1, sizeof *target);
    target->sink = context->sink;
    target->job = context->mapping.job;
    target->settings = context->settings;
    target->decoder = context->mapping.decoder;
    target->prune_ms = arena_zeroed(&target->arena, 1, sizeof *target->prune_ms);
    target->row_count = arena_zeroed(&target->arena, 1, sizeof *target->row_count);
    target->is_reached = arena_zeroed(&target->arena, 1, sizeof *target->is_reached);
    target->facts = context->mapping.facts;
    target->key_facts = arena_zeroed(&target->arena, 1, sizeof *target->key_facts);
    target->connection = context->site.connection;
    target->sql = context->sql;
    target->version = SIZE_MAX;
    struct error checked_before;
    INVARIANT(target->settings->each == NULL ||
              path_parse(target->settings->each, &target->arena, &target->each, &checked_before));
    return target;
}

struct target *target_open(const struct target_context *context, struct error *err) {
    struct target *target = target_create(context);
    bool is_open = context->sql != NULL                ? target_open_statement(target, context, err)
                   : context->settings->rollup != NULL ? target_open_rollup(target, context, err)
                                                       : target_open_table(target, context, err);
    if (is_open && (context->options.skips_grants || target_check_reach(target, context, err))) {
        return target;
    }
    target_destroy(target);
    return NULL;
}

bool target_verify(const struct target *target, struct error *err) {
    if (target->absence_sql == NULL) {
        if (target->table != NULL && !table_verify(target->connection, target->table, err)) {
            return false;
        }
        mapping_confirm(target->mapping);
        return true;
    }
    struct rows rows = {0};
    bool is_absent = connection_query(target->connection, &rows, err, "%r", target->absence_sql)
                         ? rows.row_count == 0 || error_set(err, ERROR_STALE, "table %s has appeared", target->label)
                         : table_is_missing(err);
    rows_release(&rows);
    return is_absent;
}

void target_destroy(struct target *target) {
    if (target == NULL) {
        return;
    }
    for (size_t i = 0; i < target->mark_count; i++) {
        mapping_destroy(target->marks[i].mapping);
    }
    if (target->parents != NULL) {
        target->parents->table = NULL;
        target_destroy(target->parents);
    }
    statement_destroy(target->statement);
    mapping_destroy(target->mapping);
    table_destroy(target->table);
    arena_release(&target->arena);
    free(target);
}

bool target_refuse_unsure_row(const struct target *target, struct error *err) {
    const char *way = target->kind == TARGET_STATEMENT ? "Take its `params` from the Kafka key's fields"
                      : target->table->is_view         ? "Write a view or a table that has the Kafka key's fields"
                      : target->kind == TARGET_KEYED
                          ? "Give the table a unique key on the Kafka key's fields, and name them in `key`"
                          : "Give the table a column for each of the Kafka key's fields";
    return error_set(err, ERROR_BAD_RECORD,
                     "%s finds its rows by fields outside the source's key, and the change may leave out or make up "
                     "their old values. %s. If the source table has REPLICA IDENTITY FULL, set "
                     "`format.full_old_rows: true` instead",
                     target->label, way);
}

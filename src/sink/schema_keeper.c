#include "sink/schema_keeper.h"

#include <stdlib.h>

#include "base/log.h"
#include "map/path.h"
#include "sink/batch_rows.h"
#include "sink/row.h"
#include "sink/row_maker.h"

enum {
    MOST_VAIN_GRANTS = 3
};

const char *keeper_database(const struct keeper *keeper) {
    const char *database = keeper->context.settings->database;
    return database != NULL ? database : keeper->context.site.url->database;
}

bool keeper_open_empty(struct keeper *keeper, const char *absence_sql, struct error *err) {
    keeper_close(keeper);
    struct target *target = keeper->target = target_create(&keeper->context);
    target->kind = TARGET_MISSING;
    target->keeper = keeper;
    target->label = arena_format(&target->arena, "%s.%s", keeper_database(keeper), target->settings->table);
    target->absence_sql = absence_sql != NULL ? arena_copy_text(&target->arena, absence_sql) : NULL;
    target->mapping = schema_map_sources(&keeper->context, err);
    return target->mapping != NULL;
}

static bool open_missing(struct keeper *keeper, struct error *err) {
    const struct sink_settings *settings = keeper->context.settings;
    bool needs_key = settings->mode > MODE_INSERT || settings->on_duplicate == DUPLICATE_IGNORE;
    if (needs_key && settings->key.count == 0 && !format_is_change_stream(keeper->context.mapping.job->format.type)) {
        return error_set(err, ERROR_SETUP,
                         "%s.%s is to be created, and this sink finds its rows by key. Name the columns in `key`",
                         keeper_database(keeper), settings->table);
    }
    struct buffer sql = {0};
    sql_append(&sql, "SHOW CREATE TABLE %n.%n", keeper_database(keeper), settings->table);
    bool is_open = keeper_open_empty(keeper, buffer_text(&sql), err);
    buffer_release(&sql);
    return is_open;
}

static bool read_claims(struct keeper *keeper, struct error *err) {
    const struct target *target = keeper->target;
    enum column_claim *claims = schema_read_claims(target->connection, target->table, err);
    if (claims == NULL) {
        return false;
    }
    keeper->claims = memory_allocate(target->cell_count + 1, sizeof *keeper->claims);
    for (size_t i = 0; i < target->cell_count; i++) {
        keeper->claims[i] = claims[target->columns[i] - target->table->columns];
        keeper->awaits_types |= keeper->claims[i] == CLAIM_AWAITS_TYPE;
    }
    free(claims);
    return true;
}

bool keeper_open(struct keeper *keeper, struct error *err) {
    const struct sink_settings *settings = keeper->context.settings;
    keeper_close(keeper);
    keeper->target = target_open(&keeper->context, err);
    if (keeper->target == NULL) {
        bool mirrors = settings != &keeper->context.mapping.job->sinks[keeper->context.sink];
        return err->code == TABLE_MISSING && (settings->create || mirrors) && open_missing(keeper, err);
    }
    keeper->target->keeper = keeper;
    return (!settings->create && settings->unknown_fields != UNKNOWN_ADD_COLUMN) || read_claims(keeper, err);
}

void keeper_close(struct keeper *keeper) {
    target_destroy(keeper->target);
    free(keeper->claims);
    schema_release(&keeper->wanted);
    keeper->target = NULL;
    keeper->claims = NULL;
    keeper->awaits_types = false;
}

void keeper_release(struct keeper *keeper) {
    keeper_close(keeper);
    for (size_t i = 0; i < KEEPER_MOST_REFUSALS; i++) {
        free(keeper->refusals[i].reason);
    }
}

static uint64_t hash_request(const struct keeper *keeper) {
    uint64_t hash = keeper->target->table != NULL ? keeper->target->table->fingerprint : keeper->wanted.key_count;
    for (size_t i = 0; i < keeper->wanted.column_count; i++) {
        const struct schema_column *column = &keeper->wanted.columns[i];
        hash = (hash * 31 + slice_hash(slice_of(column->name))) * 31 + slice_hash(slice_of(column->type));
    }
    return hash;
}

static bool wants_new_column(const struct keeper *keeper) {
    for (size_t i = 0; i < keeper->wanted.column_count; i++) {
        if (!keeper->wanted.columns[i].is_change) {
            return true;
        }
    }
    return false;
}

/* Always fails: with ERROR_STALE, or with ERROR_BAD_RECORD if the same was refused before. */
static bool ask(struct keeper *keeper, struct arena *scratch, struct error *err) {
    const char *label = keeper->target->label;
    uint64_t request = hash_request(keeper);
    for (size_t i = 0; i < KEEPER_MOST_REFUSALS; i++) {
        if (keeper->refusals[i].reason != NULL && keeper->refusals[i].request == request) {
            schema_release(&keeper->wanted);
            return error_set(err, ERROR_BAD_RECORD, "%s", keeper->refusals[i].reason);
        }
    }
    keeper->vain_grants = request == keeper->request ? keeper->vain_grants : 0;
    keeper->request = request;
    keeper->wants_table = keeper->target->table == NULL;
    if (keeper->wants_table) {
        return error_set(err, ERROR_STALE, "%s has to be created", label);
    }
    const struct schema_column *column = &keeper->wanted.columns[0];
    return error_set(err, ERROR_STALE, "\"%s\" needs a %s column in %s",
                     path_show_name(slice_of(column->name), scratch), column->is_change ? "changed" : "new", label);
}

static bool add_without_table(struct keeper *keeper, struct mapping_input *input, struct error *err) {
    const struct sink_settings *settings = keeper->context.settings;
    const struct change *change = input->change;
    bool appends_delete = change->op == CHANGE_DELETE && settings->mode == MODE_INSERT &&
                          settings->deletes != DELETES_IGNORE && settings->rollup == NULL;
    bool has_row = change->after != NULL || appends_delete;
    keeper->was_reached = keeper->is_held;
    if (keeper->refusal != NULL) {
        return change->op == CHANGE_TOMBSTONE || error_set(err, ERROR_BAD_RECORD, "%s", keeper->refusal);
    }
    if (!has_row) {
        return true;
    }
    if (!settings->create) {
        return error_set(err, ERROR_BAD_RECORD,
                         "%s does not exist. Create it, set `create: true`, or leave its source out with "
                         "`source_table` or `where`",
                         keeper->target->label);
    }
    schema_release(&keeper->wanted);
    if (!schema_need_table(keeper, input, &keeper->wanted, err)) {
        schema_release(&keeper->wanted);
        return error_prefix(err, "cannot create %s", keeper->target->label);
    }
    return ask(keeper, input->scratch, err);
}

static bool fills_untyped_column(const struct keeper *keeper, const struct batch *batch) {
    struct row_span span = batch_rows(batch, batch_record_count(batch) - 1);
    const struct row *row = span.count > 0 ? &span.rows[span.count - 1] : NULL;
    for (size_t i = 0; row != NULL && row->target == keeper->target && i < row->target->cell_count; i++) {
        if (keeper->claims[i] == CLAIM_AWAITS_TYPE && cell_has_value(&row->cells[i])) {
            return true;
        }
    }
    return false;
}

/* `err` holds what became of the change as the table is, unless it `was_added`. */
static bool add_after_change(struct keeper *keeper, struct mapping_input *input, bool was_added, struct error *err) {
    struct error need = {0};
    schema_release(&keeper->wanted);
    bool is_known = schema_need_columns(keeper, input, &keeper->wanted, &need);
    bool is_optional = was_added || err->kind == ERROR_BAD_RECORD;
    if (is_known && keeper->wanted.column_count > 0) {
        ask(keeper, input->scratch, &need);
    } else {
        schema_release(&keeper->wanted);
    }
    if (need.kind == ERROR_NONE || (need.kind == ERROR_BAD_RECORD && is_optional)) {
        return was_added;
    }
    *err = need;
    return false;
}

bool keeper_add(struct keeper *keeper, struct mapping_input *input, struct batch *batch, struct error *err) {
    if (keeper->target->kind == TARGET_MISSING) {
        return add_without_table(keeper, input, err);
    }
    bool is_added = row_maker_add(keeper->target, input, batch, err);
    bool may_change = keeper->claims != NULL && !keeper->is_frozen;
    if (is_added && !(may_change && keeper->awaits_types && fills_untyped_column(keeper, batch))) {
        keeper->vain_grants = 0;
        return true;
    }
    if (is_added || err->kind == ERROR_STALE || (err->kind == ERROR_BAD_RECORD && may_change)) {
        return add_after_change(keeper, input, is_added, err);
    }
    return false;
}

static void remember_refusal(struct keeper *keeper, const struct error *err) {
    struct keeper_refusal *refusal = &keeper->refusals[keeper->refusal_count++ % KEEPER_MOST_REFUSALS];
    free(refusal->reason);
    *refusal = (struct keeper_refusal){keeper->request, memory_copy_text(err->message)};
}

static bool grant(struct keeper *keeper, struct error *err) {
    const char *label = keeper->target->label;
    if (keeper->vain_grants >= MOST_VAIN_GRANTS) {
        error_fill(err, ERROR_BAD_RECORD, "the record's fields still do not find their columns. Map them in `columns`");
    } else if (schema_change(keeper, err)) {
        keeper->vain_grants++;
        return true;
    }
    error_put_before(err, "cannot %s %s", keeper->wants_table ? "create" : "change", label);
    bool is_optional = !wants_new_column(keeper);
    if (is_optional && (err->kind == ERROR_SETUP || err->kind == ERROR_BAD_RECORD)) {
        log_warn("%s. Its columns keep their types", err->message);
        keeper->is_frozen = true;
        return true;
    }
    if (err->kind == ERROR_BAD_RECORD) {
        remember_refusal(keeper, err);
    }
    return err->kind == ERROR_BAD_RECORD;
}

bool keeper_adapt(struct keeper *keeper, struct error *err) {
    INVARIANT(!keeper->context.options.is_read_only);
    bool is_done = keeper->wanted.column_count == 0 || grant(keeper, err);
    keeper_close(keeper);
    return is_done;
}

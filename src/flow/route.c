#include "flow/route.h"

#include <stdlib.h>

#include "flow/children.h"
#include "flow/filter.h"
#include "flow/key_half.h"
#include "flow/row_maker.h"
#include "flow/source_table.h"
#include "schema/deleted_table.h"
#include "target/rollup.h"

/* Opens the message with the sink's place in the job file, unless it has a closer one. */
static bool blame_sink(const struct route *route, struct error *err) {
    const char *where = route->context.settings->where;
    if (err->kind == ERROR_SETUP && strncmp(err->message, where, strcspn(where, ":") + 1) != 0) {
        error_put_before(err, "%s", where);
    }
    return false;
}

static bool is_same_text(const char *left, const char *right) {
    return slice_equal(slice_of(left), slice_of(right));
}

static bool check_truncates(const struct job *job, const struct sink_settings *settings, struct error *err) {
    if (settings->truncates != TRUNCATES_APPLY) {
        return true;
    }
    if (settings->sql != NULL || settings->mode == MODE_INSERT) {
        return error_set(err, ERROR_SETUP, "`truncates: apply` needs a `table` sink that applies the source's changes");
    }
    bool is_shared = settings->source_table != NULL && strpbrk(settings->source_table, "*?") != NULL;
    for (const struct sink_settings *other = job->sinks; other < job->sinks + job->sink_count; other++) {
        is_shared |= other != settings && is_same_text(other->table, settings->table) &&
                     is_same_text(other->database, settings->database) &&
                     is_same_text(other->server.url, settings->server.url);
    }
    return !is_shared || is_same_text(settings->table, "*") ||
           error_set(err, ERROR_SETUP,
                     "`truncates: apply` would delete the rows of every source table that feeds %s. Use `error` or "
                     "`ignore`",
                     settings->table);
}

static bool check_each(struct route *route, struct error *err) {
    const char *each = route->context.settings->each;
    struct path path;
    return each == NULL ||
           (path_parse(each, &route->arena, &path, err) &&
            (path.root == PATH_ROW || error_set(err, ERROR_SETUP, "`each` takes a field of the record, as in items")));
}

static bool read_statement(struct route *route, struct error *err) {
    const struct sink_settings *settings = route->context.settings;
    if (!sql_text_read(settings->sql, &route->arena, &route->sql, err)) {
        return false;
    }
    route->context.sql = &route->sql;
    return route->sql.parameter_count == settings->params.count ||
           error_set(err, ERROR_SETUP, "`sql` has %zu placeholders (?), but `params` lists %zu",
                     route->sql.parameter_count, settings->params.count);
}

bool route_init(struct route *route, struct mapping_context mapping, size_t sink, struct error *err) {
    const struct sink_settings *settings = &mapping.job->sinks[sink];
    mapping.sink = settings;
    route->context = (struct target_context){.mapping = mapping, .sink = sink, .settings = settings};
    route->mirror.context = mapping.job->plan == NULL && is_same_text(settings->table, "*") ? &route->context : NULL;
    route->uses_deleted_table = sink_remembers_deletes(settings);
    source_claim_open(&route->claim, &route->context);
    if (settings->filter != NULL &&
        (route->filter = script_compile(mapping.script, settings->filter_where, settings->filter, err)) == NULL) {
        return false;
    }
    return (check_each(route, err) && check_truncates(mapping.job, settings, err) &&
            (settings->sql == NULL || read_statement(route, err)) &&
            (settings->rollup == NULL || rollup_check_settings(mapping.job, settings, err))) ||
           blame_sink(route, err);
}

void route_release(struct route *route) {
    route_close(route);
    tailor_release(&route->tailor);
    mirror_release(&route->mirror);
    source_claim_release(&route->claim);
    arena_release(&route->arena);
}

static void list_target(struct route *route, struct target *target) {
    route->targets = memory_resize(route->targets, route->target_count + 1, sizeof(void *));
    route->targets[route->target_count++] = target;
}

static bool open_mirror(struct route *route, struct error *err) {
    route->target_count = 0;
    if (!mirror_open(&route->mirror, err)) {
        return false;
    }
    for (size_t i = 0; i < route->mirror.table_count; i++) {
        if (route->mirror.tables[i]->is_looked_up) {
            list_target(route, route->mirror.tables[i]->tailor.target);
        }
    }
    return true;
}

static bool open_table(struct route *route, struct error *err) {
    const struct sink_settings *settings = route->context.settings;
    bool is_kept = settings->create || settings->unknown_fields == UNKNOWN_ADD_COLUMN;
    route_close(route);
    route->tailor.context = route->context;
    if (is_kept ? !tailor_open(&route->tailor, err) : (route->target = target_open(&route->context, err)) == NULL) {
        return false;
    }
    list_target(route, is_kept ? route->tailor.target : route->target);
    return true;
}

static bool open_outlet(struct route *route, struct error *err) {
    route_close(route);
    route->target = outlet_open(route->outlet, &route->context, err);
    if (route->target != NULL) {
        list_target(route, route->target);
    }
    return route->target != NULL;
}

static bool mirrors(const struct route *route) {
    return route->mirror.context != NULL;
}

bool route_open(struct route *route, struct error *err) {
    if (sink_is_serverless(route->context.settings)) {
        return route->is_open = true;
    }
    struct mapping_context *mapping = &route->context.mapping;
    if (mirrors(route) && route->context.site.declared != NULL) {
        return error_set(err, ERROR_SETUP, "a mirror finds its tables on the server, so leave out --tables") ||
               blame_sink(route, err);
    }
    mapping->server = site_server(&route->context.site);
    mapping->zero_dates =
        mapping->job->zero_dates != ZERO_DATES_UNSET ? mapping->job->zero_dates : route->context.site.url->zero_dates;
    route->is_open = (route->outlet != NULL ? open_outlet
                      : mirrors(route)      ? open_mirror
                                            : open_table)(route, err) &&
                     (!route->uses_deleted_table || deleted_table_set_up(&route->context, err));
    return route->is_open || blame_sink(route, err);
}

void route_close(struct route *route) {
    if (route->outlet != NULL) {
        outlet_close(route->outlet);
    }
    target_destroy(route->target);
    tailor_close(&route->tailor);
    mirror_close(&route->mirror);
    free(route->targets);
    route->target = NULL;
    route->targets = NULL;
    route->target_count = 0;
    route->is_open = false;
}

bool route_adapt(struct route *route, struct error *err) {
    route->is_open = false;
    return (mirrors(route) ? mirror_adapt(&route->mirror, err) : tailor_adapt(&route->tailor, err)) ||
           blame_sink(route, err);
}

const struct table *route_table(const struct route *route) {
    return route->is_open && !mirrors(route) && route->target_count > 0 ? route->targets[0]->table : NULL;
}

/* Most jobs never see a key change, so its table is set up only for the first. */
static bool await_deleted_table(struct route *route, const struct target *target, const struct mapping_input *input,
                                struct error *err) {
    if (route->uses_deleted_table || target->kind != TARGET_KEYED || target->settings->each != NULL ||
        key_half_header(input).bytes == NULL) {
        return true;
    }
    route->uses_deleted_table = true;
    return route->context.options.is_read_only
               ? deleted_table_set_up(&route->context, err)
               : error_set(err, ERROR_STALE, "a key change in %s needs lockstep_deleted", target->label);
}

/* Partitions have no mutual order, so a truncate could fall before or after any row of another. Whichever is seen
 * first, a truncate or a second partition, bars the other for good. */
static bool keep_truncates_in_order(const struct target *target, const struct mapping_input *input, struct error *err) {
    const struct record *record = input->record;
    if (target->settings->truncates != TRUNCATES_APPLY || input->change->op == CHANGE_TOMBSTONE) {
        return true;
    }
    struct fact *first = facts_about(target->facts, "first partition of %s", target->label);
    bool is_first =
        facts_agree(target->facts, first, arena_format(input->scratch, "%s[%d]", record->topic, record->partition));
    bool is_truncate = input->change->op == CHANGE_TRUNCATE;
    if (is_first && !is_truncate) {
        return true;
    }
    struct fact *order = facts_about(target->facts, "partitions of %s", target->label);
    return ((is_first || !is_truncate) && facts_agree(target->facts, order, is_truncate ? "one" : "several")) ||
           error_set(err, ERROR_BAD_RECORD,
                     "the changes of %s come from several partitions, so it is not known which rows a truncate of its "
                     "source removed. Set `truncates: ignore` to keep them all, and delete the old ones yourself",
                     target->label);
}

static bool add_to_table(const struct target *target, struct mapping_input *input, struct batch *batch,
                         struct error *err) {
    if (target->kind == TARGET_MISSING) {
        return tailor_ask_for_table(target->tailor, input, err);
    }
    bool is_added = row_maker_add(target, input, batch, err);
    return target->tailor != NULL ? tailor_judge(target->tailor, input, batch, is_added, err) : is_added;
}

static bool add_row(struct route *route, const struct target *target, struct mapping_input *input, struct batch *batch,
                    struct error *err) {
    bool is_taken = true;
    if (input->change->dialect >= DIALECT_DEBEZIUM &&
        !((mirrors(route) || source_claim_admit(&route->claim, target, input, &is_taken, err)) &&
          keep_truncates_in_order(target, input, err) && await_deleted_table(route, target, input, err))) {
        return false;
    }
    if (!is_taken) {
        return true;
    }
    return target->settings->each != NULL && input->change->op != CHANGE_TRUNCATE
               ? children_add(target, input, add_to_table, batch, err)
               : add_to_table(target, input, batch, err);
}

static bool test_source(const struct route *route, const struct mapping_input *input, bool *passes, struct error *err) {
    const char *pattern = route->context.settings->source_table;
    if (pattern == NULL || input->change->table.bytes != NULL) {
        *passes = pattern == NULL || source_table_matches(input->change, pattern);
        return true;
    }
    *passes = false;
    if (input->change->op == CHANGE_TOMBSTONE) {
        return route->context.settings->deletes == DELETES_IGNORE || source_claim_pass_tombstone(&route->claim, err);
    }
    return error_set(err, ERROR_BAD_RECORD,
                     "the record names no source table, so `source_table` cannot route it. Route by `topics`, or "
                     "have the producer name the table");
}

static bool add_truncate(struct route *route, const struct target *target, struct mapping_input *input,
                         struct batch *batch, struct error *err) {
    bool is_taken = true;
    switch (route->context.settings->truncates) {
    case TRUNCATES_IGNORE:
        return true;
    case TRUNCATES_ERROR:
        return (mirrors(route) || source_claim_admit(&route->claim, target, input, &is_taken, err)) &&
               error_set(err, ERROR_BAD_RECORD,
                         "the source table was truncated. Set `truncates: apply` to empty %s too, or `truncates: "
                         "ignore` to keep its rows",
                         target->label);
    case TRUNCATES_APPLY:
        break;
    }
    return add_row(route, target, input, batch, err);
}

static bool add_change(struct route *route, const struct target *target, struct mapping_input *input,
                       struct batch *batch, struct error *err) {
    const struct change *change = input->change;
    struct change filtered;
    const struct change *taken = change;
    bool is_tested = true;
    if (route->filter != NULL) {
        struct filter filter = {route->context.mapping.script, route->filter,
                                target->parents != NULL ? target->parents : target,
                                mirrors(route) ? SOURCE_OWN : source_claim_standing(&route->claim, change)};
        is_tested = filter_apply(&filter, input, &filtered, &taken, err);
    }
    /* Whether `where` leaves a plain record out does not depend on the table. */
    if (!is_tested || taken != NULL || change->op != CHANGE_ROW) {
        target_note_reached(target);
    }
    if (!is_tested || taken == NULL) {
        return is_tested;
    }
    input->change = taken;
    bool is_added = (change->op == CHANGE_TRUNCATE ? add_truncate : add_row)(route, target, input, batch, err);
    input->change = change;
    return is_added;
}

bool route_takes_all(const struct route *route) {
    const struct sink_settings *settings = route->context.settings;
    return settings->topics.count == 0 && settings->source_table == NULL && route->filter == NULL &&
           settings->each == NULL;
}

bool route_add(struct route *route, struct mapping_input *input, struct batch *batch, struct error *err) {
    const struct sink_settings *settings = route->context.settings;
    const struct change *change = input->change;
    bool passes = route->is_open && sink_takes_topic(settings, input->record->topic) &&
                  (change->sink.bytes == NULL || slice_equal(change->sink, slice_of(settings->name)));
    if (passes && !test_source(route, input, &passes, err)) {
        return false;
    }
    if (!passes) {
        return true;
    }
    if (!mirrors(route)) {
        return add_change(route, route->targets[0], input, batch, err);
    }
    struct mirrored *table = NULL;
    return mirror_find(&route->mirror, input, &table, err) &&
           (table == NULL || mirror_settle(table, add_change(route, table->tailor.target, input, batch, err), err));
}

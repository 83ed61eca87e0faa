/* What becomes of fields that no column reads. */
#include "mapping/unknown_fields.h"

#include <pthread.h>

#include "base/counter.h"
#include "mapping/source.h"

enum {
    MOST_REPORTS = 200
};

struct held_warning {
    struct held_warning *next;
    const char *field;
    const char *reason;
};

static struct unknown_field reported[MOST_REPORTS];
static atomic_size_t reported_count;

size_t unknown_fields_list(const struct unknown_field **fields) {
    *fields = reported;
    return reported_count;
}

/* Once in the life of the process, however many writers and mappings it has. Past the bound, fields are only counted.
 */
static void warn(const struct mapping *mapping, const char *field, const char *reason) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    size_t count = reported_count;
    size_t place = 0;
    while (place < count &&
           (strcmp(reported[place].field, field) != 0 || strcmp(reported[place].table, mapping->table_name) != 0)) {
        place++;
    }
    bool is_new = place == count && count < MOST_REPORTS;
    if (is_new) {
        reported[count] = (struct unknown_field){memory_copy_text(mapping->table_name), memory_copy_text(field)};
        reported_count++;
    }
    pthread_mutex_unlock(&lock);
    if (is_new) {
        log_warn("field \"%s\" %s %s, and is ignored. `unknown_fields` or `columns` can change that%s", field, reason,
                 mapping->table_name, place == MOST_REPORTS - 1 ? ". Further unknown fields are only counted" : "");
    }
}

static void report(struct mapping *mapping, struct slice name, const char *reason, struct arena *scratch) {
    struct held_warnings *held = &mapping->held;
    const char *field = path_show_name(name, scratch);
    if (!held->is_on) {
        warn(mapping, field, reason);
        return;
    }
    pthread_mutex_lock(&held->lock);
    struct held_warning **link = &held->first;
    while (*link != NULL && strcmp((*link)->field, field) != 0) {
        link = &(*link)->next;
    }
    if (*link == NULL && held->count < MOST_REPORTS) {
        *link = arena_allocate(&held->arena, sizeof **link);
        **link = (struct held_warning){.field = arena_copy_text(&held->arena, field), .reason = reason};
        held->count++;
        log_write(LOG_DEBUG, "field \"%s\" %s %s, as the table was last read", field, reason, mapping->table_name);
    }
    pthread_mutex_unlock(&held->lock);
}

void mapping_hold_warnings(struct mapping *mapping) {
    mapping->held.is_on = true;
}

void mapping_confirm(struct mapping *mapping) {
    struct held_warnings *held = &mapping->held;
    pthread_mutex_lock(&held->lock);
    for (; held->first != NULL; held->first = held->first->next) {
        warn(mapping, held->first->field, held->first->reason);
    }
    held->count = 0;
    arena_reset(&held->arena);
    pthread_mutex_unlock(&held->lock);
}

static bool needs_column(const struct mapping *mapping, const struct value *member) {
    bool is_untyped = (member->kind == VALUE_NULL || member->kind == VALUE_UNCHANGED) && member->sql_type == NULL;
    return !is_untyped && !matcher_knows(mapping->matcher, member->name);
}

bool mapping_knows(const struct mapping *mapping, struct slice name) {
    return matcher_knows(mapping->matcher, name);
}

const struct value *mapping_next_unknown(const struct mapping *mapping, const struct value *row,
                                         const struct value *previous) {
    const struct value *member = previous != NULL ? previous->next : value_first(row, VALUE_OBJECT);
    while (member != NULL && !needs_column(mapping, member)) {
        member = member->next;
    }
    return member;
}

static bool ask_for_columns(const struct mapping *mapping, const struct value *row, struct arena *scratch,
                            struct error *err) {
    const struct value *first = mapping_next_unknown(mapping, row, NULL);
    for (const struct value *member = first; member != NULL; member = mapping_next_unknown(mapping, row, member)) {
        if (!name_suits_server(member->name)) {
            return error_set(err, ERROR_BAD_RECORD,
                             "field \"%s\" cannot name a new column of %s: a name has 1 to 64 characters, no emoji and "
                             "no space at its end. Give it a column under `columns`",
                             path_show_name(member->name, scratch), mapping->table_name);
        }
    }
    return first == NULL || error_set(err, ERROR_STALE, "field \"%s\" needs a new column in %s",
                                      path_show_name(first->name, scratch), mapping->table_name);
}

static void ignore(struct mapping *mapping, const struct value *row, const struct picks *picks, struct arena *scratch) {
    counter_add(COUNTER_UNKNOWN_FIELDS, picks->unknown_count + (picks->outdone != NULL));
    if (picks->outdone != NULL) {
        report(mapping, picks->outdone->name, "loses to a field that is named more like its column in", scratch);
    }
    for (const struct value *member = row->children.first; picks->unreported_count > 0 && member != NULL;
         member = member->next) {
        if (matcher_note_report(mapping->matcher, member->name)) {
            report(mapping, member->name, "has no column in", scratch);
        }
    }
}

bool unknown_fields_judge(struct mapping *mapping, const struct value *row, const struct picks *picks,
                          struct arena *scratch, struct error *err) {
    if (mapping->unknown_fields != UNKNOWN_IGNORE && picks->outdone != NULL) {
        return error_set(err, ERROR_BAD_RECORD,
                         "field \"%s\" loses to a field that is named more like its column in %s. Give it a column "
                         "under `columns`, or set `unknown_fields` to ignore",
                         path_show_name(picks->outdone->name, scratch), mapping->table_name);
    }
    const struct value *member = row->children.first;
    switch (mapping->unknown_fields) {
    case UNKNOWN_ADD_COLUMN:
        return ask_for_columns(mapping, row, scratch, err);
    case UNKNOWN_ERROR:
        while (member->next != NULL && matcher_knows(mapping->matcher, member->name)) {
            member = member->next;
        }
        return error_set(err, ERROR_BAD_RECORD,
                         "field \"%s\" has no column in %s. Add one, or set `unknown_fields` to ignore or add_column",
                         path_show_name(member->name, scratch), mapping->table_name);
    case UNKNOWN_IGNORE:
        break;
    }
    ignore(mapping, row, picks, scratch);
    return true;
}

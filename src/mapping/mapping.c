/* Fills cells from rows. This is the hot path: an ordinary row allocates nothing outside the arenas. */
#include "mapping/source.h"
#include "script/script.h"

static const struct value NULL_VALUE = {.kind = VALUE_NULL};

/* A row, and what its members matched. */
struct image {
    const struct value *row;
    struct picks picks;
    const struct change *script_change; /* What expressions see; NULL if they have no row. */
    bool absent_is_null;
};

static bool take_pick(const struct image *image, size_t index, const struct value **value, struct error *err) {
    const struct pick *pick = &image->picks.items[index];
    *value = pick->member;
    return pick->rival == NULL || path_refuse_rivals(pick, err);
}

static bool read_row_path(const struct source *source, const struct image *image, struct arena *scratch,
                          const struct value **value, struct error *err) {
    if (image->picks.items[source->whole_pick].member != NULL) {
        return take_pick(image, source->whole_pick, value, err);
    }
    return take_pick(image, source->pick, value, err) &&
           (path_follow(&source->path, 1, scratch, value, err) ||
            error_prefix(err, "\"%s\"", source->converter.settings->from));
}

static bool evaluate(const struct mapping *mapping, const struct source *source, const struct mapping_input *input,
                     const struct image *image, const struct value **value, struct error *err) {
    struct script_input seen = {
        .record = input->record, .change = image->script_change, .decoder = mapping->context.decoder};
    return image->script_change == NULL ||
           script_evaluate(mapping->context.script, source->expression, &seen, input->scratch, value, err);
}

static bool reads_row(const struct source *source) {
    return source->kind == SOURCE_FIELD || (source->kind == SOURCE_PATH && source->path.root == PATH_ROW);
}

static inline bool read_source(struct mapping *mapping, const struct source *source, struct mapping_input *input,
                               const struct image *image, struct sourced *result, struct error *err) {
    *result = (struct sourced){NULL, input->change->dialect};
    switch (source->kind) {
    case SOURCE_FIELD:
        return take_pick(image, source->pick, &result->value, err);
    case SOURCE_PATH:
        return reads_row(source) ? read_row_path(source, image, input->scratch, &result->value, err)
                                 : source_read_outside(mapping, source, input, image->row, result, err);
    case SOURCE_EXPRESSION:
        result->dialect = DIALECT_PLAIN;
        return evaluate(mapping, source, input, image, &result->value, err);
    case SOURCE_NOTHING:
        break;
    }
    return true;
}

/* Puts the field in front of a converter's message. */
static bool name_subject(const struct source *source, const struct value *value, struct arena *scratch,
                         struct error *err) {
    const char *said = arena_copy_text(scratch, err->message);
    if (source->kind == SOURCE_EXPRESSION) {
        return error_set(err, err->kind, "the result of the `expr` at %s %s", source->converter.settings->where, said);
    }
    if (source->kind == SOURCE_PATH) {
        return error_set(err, err->kind, "\"%s\" %s", source->converter.settings->from, said);
    }
    if (value->name.bytes == NULL) {
        return error_set(err, err->kind, "the key %s", said);
    }
    return error_set(err, err->kind, "\"%s\" %s", path_show_name(value->name, scratch), said);
}

/* Bytes inside the record stay there. */
static inline void keep_bytes(struct cell *cell, struct slice record, struct arena *arena) {
    bool has_bytes = cell->kind == CELL_TEXT || cell->kind == CELL_DECIMAL || cell->kind == CELL_BYTES;
    if (has_bytes && cell->length > 0 && (uintptr_t)cell->bytes - (uintptr_t)record.bytes >= record.length) {
        cell->bytes = memcpy(arena_allocate(arena, cell->length), cell->bytes, cell->length);
    }
}

static inline bool fill_cell(struct source *source, const struct mapping_input *input, bool absent_is_null,
                             struct sourced sourced, struct cell *cell, struct error *err) {
    if (sourced.value == NULL) {
        bool is_null = absent_is_null && reads_row(source) && !source->is_not_null;
        *cell = (struct cell){.kind = is_null ? CELL_NULL : CELL_ABSENT};
        return true;
    }
    struct conversion conversion = {.converter = &source->converter,
                                    .value = sourced.value,
                                    .dialect = sourced.dialect,
                                    .record = input->record,
                                    .change = input->change,
                                    .scratch = input->scratch,
                                    .cell = cell,
                                    .err = err};
    if (!convert_value(&conversion)) {
        return name_subject(source, sourced.value, input->scratch, err);
    }
    keep_bytes(cell, input->record->value, input->arena);
    return true;
}

static bool refuse_null(const struct source *source, const struct value *value, struct error *err) {
    return error_set(err, ERROR_BAD_RECORD,
                     "is %s, but %s is NOT NULL. Allow NULL in the column, or leave the field out to get its default",
                     value_describe(value), source->converter.target);
}

static inline bool fill_new_cell(struct source *source, const struct mapping_input *input, bool absent_is_null,
                                 struct sourced sourced, struct cell *cell, struct error *err) {
    if (!fill_cell(source, input, absent_is_null, sourced, cell, err)) {
        return false;
    }
    if (cell->kind == CELL_NULL && source->is_not_null) {
        const struct value *value = sourced.value != NULL ? sourced.value : &NULL_VALUE;
        if (!source->converter.column->is_auto_increment) {
            return refuse_null(source, value, err) || name_subject(source, value, input->scratch, err);
        }
        cell->kind = CELL_ABSENT;
    }
    return true;
}

bool source_fill(struct mapping *mapping, size_t index, const struct mapping_input *input, const struct value *value,
                 struct cell *cell, struct error *err) {
    return fill_new_cell(&mapping->sources[index], input, false, (struct sourced){value, DIALECT_PLAIN}, cell, err);
}

static struct image match_row(struct mapping *mapping, const struct value *row) {
    bool is_object = row != NULL && row->kind == VALUE_OBJECT;
    return (struct image){.row = row,
                          .picks = matcher_match(mapping->matcher, is_object ? row : NULL),
                          .absent_is_null = is_object && mapping->context.job->format.absent_is_null};
}

static bool judge_fields(struct mapping *mapping, const struct image *image, struct arena *scratch, struct error *err) {
    if (mapping->reads_whole_value && mapping->unknown_fields != UNKNOWN_ADD_COLUMN) {
        return true;
    }
    if (image->row != NULL && image->row->kind != VALUE_OBJECT && mapping->table_name != NULL &&
        !mapping->reads_whole_value) {
        return error_set(err, ERROR_BAD_RECORD,
                         "the record is %s, which has no fields for %s. Send an object, or give a column $value",
                         value_describe(image->row), mapping->table_name);
    }
    return mapping->table_name == NULL || mapping->is_choosy ||
           (image->picks.unknown_count == 0 && image->picks.outdone == NULL) ||
           unknown_fields_judge(mapping, image->row, &image->picks, scratch, err);
}

static bool fill_row(struct mapping *mapping, struct mapping_input *input, struct cell *cells, struct error *err) {
    const struct change *change = input->change;
    struct image image = match_row(mapping, change->after != NULL ? change->after : change->before);
    image.script_change = change;
    /* A field is said to be ignored only once its record is known to be good. */
    bool ignores = mapping->unknown_fields == UNKNOWN_IGNORE && image.row != NULL && image.row->kind == VALUE_OBJECT;
    if ((image.picks.may_be_envelope && mapping->reads_fields && !mapping_check_envelope(mapping, image.row, err)) ||
        (!ignores && !judge_fields(mapping, &image, input->scratch, err))) {
        return false;
    }
    bool has_told = !mapping->expects_fields;
    for (size_t i = 0; i < mapping->source_count; i++) {
        struct source *source = &mapping->sources[i];
        struct sourced sourced;
        if (!read_source(mapping, source, input, &image, &sourced, err) ||
            !fill_new_cell(source, input, image.absent_is_null, sourced, &cells[i], err)) {
            return false;
        }
        has_told |= source->tells && sourced.value != NULL;
    }
    return (has_told || relevance_judge_silence(mapping, input, image.row, err)) &&
           (!ignores || judge_fields(mapping, &image, input->scratch, err));
}

bool mapping_fill(struct mapping *mapping, struct mapping_input *input, struct cell *cells, struct error *err) {
    return input->change == &mapping->flat.change ? flat_fill(mapping, input, cells, err)
                                                  : fill_row(mapping, input, cells, err);
}

bool mapping_read(struct mapping *mapping, struct mapping_input *input, const struct value **values,
                  struct error *err) {
    const struct change *change = input->change;
    struct image image = match_row(mapping, change->after != NULL ? change->after : change->before);
    image.script_change = change;
    for (size_t i = 0; i < mapping->source_count; i++) {
        struct sourced sourced;
        if (!read_source(mapping, &mapping->sources[i], input, &image, &sourced, err)) {
            return false;
        }
        values[i] = sourced.value;
    }
    return true;
}

/* Expressions see an update's old row: its new one, with what is known to have been different. */
static const struct change *change_for_scripts(const struct change *change, const struct value *old,
                                               struct arena *scratch) {
    if (old == NULL || old->kind != VALUE_OBJECT) {
        return change->op == CHANGE_TOMBSTONE || change->op == CHANGE_DELETE ? change : NULL;
    }
    struct change *copy = arena_allocate(scratch, sizeof *copy);
    *copy = *change;
    copy->before = old;
    if (change->after == NULL || change->after->kind != VALUE_OBJECT) {
        copy->op = CHANGE_DELETE;
        return copy;
    }
    struct value *row = value_create(scratch, VALUE_OBJECT);
    const struct value *next_old = old->children.first;
    for (const struct value *member = change->after->children.first; member != NULL; member = member->next) {
        const struct value *earlier =
            next_old != NULL && slice_equal(next_old->name, member->name) ? next_old : value_member(old, member->name);
        next_old = earlier != NULL ? earlier->next : next_old;
        value_append_copy(row, earlier != NULL ? earlier : member, scratch);
    }
    copy->after = row;
    return copy;
}

/* The cells that a caller chose. */
struct choice {
    const uint16_t *indexes; /* NULL for all. */
    size_t count;
    struct cell *cells;
};

static size_t chosen_index(const struct choice *choice, size_t place) {
    return choice->indexes != NULL ? choice->indexes[place] : place;
}

static bool fill_from_before(struct mapping *mapping, struct mapping_input *input, const struct choice *choice,
                             struct error *err) {
    const struct change *change = input->change;
    struct image image = match_row(mapping, change->before);
    for (size_t i = 0; i < choice->count; i++) {
        size_t index = chosen_index(choice, i);
        struct source *source = &mapping->sources[index];
        if (source->kind == SOURCE_EXPRESSION && image.script_change == NULL && change->before != NULL) {
            image.script_change = change_for_scripts(change, change->before, input->scratch);
        }
        struct sourced sourced;
        if (!read_source(mapping, source, input, &image, &sourced, err) ||
            !fill_cell(source, input, image.absent_is_null, sourced, &choice->cells[index], err)) {
            return false;
        }
    }
    return true;
}

static bool is_missing(const struct source *source, const struct cell *cell) {
    if (source->kind == SOURCE_EXPRESSION) {
        return cell->kind == CELL_ABSENT;
    }
    return reads_row(source) && (cell->kind == CELL_ABSENT || cell->kind == CELL_NULL || cell->kind == CELL_UNCHANGED);
}

/* A key that is no object can stand for only one column. */
static bool fill_from_key(struct mapping *mapping, struct mapping_input *input, const struct choice *choice,
                          bool is_for_one, struct error *err) {
    const struct value *key = input->key;
    bool is_object = key != NULL && key->kind == VALUE_OBJECT;
    struct image image = match_row(mapping, key);
    image.absent_is_null = false;
    if (input->change->before == NULL) {
        image.script_change = change_for_scripts(input->change, key, input->scratch);
    }
    for (size_t i = 0; i < choice->count; i++) {
        size_t index = chosen_index(choice, i);
        struct source *source = &mapping->sources[index];
        struct sourced sourced = {is_for_one ? key : NULL, input->change->dialect};
        if (!is_missing(source, &choice->cells[index])) {
            continue;
        }
        if ((is_object || !reads_row(source)) && !read_source(mapping, source, input, &image, &sourced, err)) {
            return false;
        }
        if (sourced.value != NULL &&
            ((sourced.value == key && !source_check_key(mapping, source, input, err)) ||
             !fill_cell(source, input, image.absent_is_null, sourced, &choice->cells[index], err))) {
            return false;
        }
    }
    return true;
}

/* For a delete that becomes a whole row, or a statement. A stream's tombstone only repeats its delete, and a
 * table of history may lack the key, which is all that some sources keep of an old row. */
static bool judge_old_row(const struct mapping *mapping, const struct mapping_input *input, const struct cell *cells,
                          struct error *err) {
    const struct change *change = input->change;
    bool has_told = !mapping->expects_fields ||
                    (change->op == CHANGE_TOMBSTONE && change->dialect >= DIALECT_DEBEZIUM) ||
                    (change->unsure_row != NULL && mapping->table_name != NULL);
    for (size_t i = 0; i < mapping->source_count; i++) {
        has_told |= mapping->sources[i].tells && cells[i].kind != CELL_ABSENT;
    }
    return has_told || relevance_judge_silence(mapping, input, change->before, err);
}

bool mapping_fill_old(struct mapping *mapping, struct mapping_input *input, const uint16_t *chosen, size_t chosen_count,
                      struct cell *cells, struct error *err) {
    struct choice choice = {chosen, chosen != NULL ? chosen_count : mapping->source_count, cells};
    if (!fill_from_before(mapping, input, &choice, err)) {
        return false;
    }
    size_t reading_count = 0;
    bool has_gap = false;
    for (size_t i = 0; i < choice.count; i++) {
        size_t index = chosen_index(&choice, i);
        reading_count += reads_row(&mapping->sources[index]);
        has_gap |= is_missing(&mapping->sources[index], &cells[index]);
    }
    if (!has_gap || (input->change->op != CHANGE_DELETE && input->change->op != CHANGE_TOMBSTONE)) {
        return true;
    }
    return source_decode_key(mapping, input, err) && fill_from_key(mapping, input, &choice, reading_count == 1, err) &&
           (chosen != NULL || judge_old_row(mapping, input, cells, err));
}

bool mapping_convert(struct mapping *mapping, size_t index, const struct value *value, struct arena *arena,
                     struct cell *cell, struct error *err) {
    INVARIANT(index < mapping->source_count);
    struct source *source = &mapping->sources[index];
    struct conversion conversion = {
        .converter = &source->converter, .value = value, .scratch = arena, .cell = cell, .err = err};
    if (!convert_value(&conversion) ||
        (cell->kind == CELL_NULL && source->is_not_null && !refuse_null(source, value, err))) {
        return error_set(err, err->kind, "the value %s", arena_copy_text(arena, err->message));
    }
    keep_bytes(cell, (struct slice){0}, arena);
    return true;
}

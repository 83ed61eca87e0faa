#include "mapping/flat.h"

#include "base/counter.h"
#include "format/json.h"
#include "mapping/source.h"

enum {
    MISSES_PER_LESSON = 256
};

struct flat_source {
    const struct json_cell *member; /* NULL if the records have none for it. */
    struct plain_values plain;
};

const struct change *mapping_read_flat(struct mapping *mapping, struct slice text) {
    struct flat *flat = &mapping->flat;
    if (!json_layout_fill(&flat->layout, text)) {
        return NULL;
    }
    flat->has_values = false;
    return &flat->change;
}

/* A converter may look at the rest of the row too. */
static const struct value *value_of(struct flat *flat, const struct json_cell *member) {
    for (size_t i = 0; !flat->has_values && i < flat->layout.cell_count; i++) {
        json_cell_give(&flat->layout.cells[i], &flat->values[i]);
    }
    flat->has_values = true;
    return &flat->values[member - flat->layout.cells];
}

static bool fill_plain(const struct flat_source *source, struct cell *cell) {
    const struct json_cell *member = source->member;
    if (member->is_whole) {
        *cell = (struct cell){.kind = source->plain.whole_kind, .integer = member->whole};
        return member->whole >= source->plain.least && member->whole < source->plain.end;
    }
    *cell = (struct cell){.kind = CELL_TEXT, .length = member->length, .bytes = member->start + 1};
    return member->kind == VALUE_TEXT && member->length < source->plain.end_of_lengths;
}

bool flat_fill(struct mapping *mapping, const struct mapping_input *input, struct cell *cells, struct error *err) {
    struct flat *flat = &mapping->flat;
    for (size_t i = 0, count = mapping->source_count; i < count; i++) {
        const struct json_cell *member = flat->sources[i].member;
        if ((member == NULL || !fill_plain(&flat->sources[i], &cells[i])) &&
            !source_fill(mapping, i, input, member != NULL ? value_of(flat, member) : NULL, &cells[i], err)) {
            return false;
        }
    }
    if (flat->ignored_count > 0) {
        counter_add(COUNTER_UNKNOWN_FIELDS, flat->ignored_count);
    }
    return true;
}

/* False unless the names alone show that mapping_fill would do nothing but convert one member for each cell. */
static bool learn_sources(struct mapping *mapping, const struct value *row, struct flat *flat) {
    struct arena *arena = &flat->layout.arena;
    flat->sources = arena_zeroed(arena, mapping->source_count, sizeof *flat->sources);
    flat->values = arena_zeroed(arena, flat->layout.cell_count, sizeof *flat->values);
    struct value *copy = flat->values;
    for (const struct value *member = row->children.first; member != NULL; member = member->next) {
        /* No two objects agree, so that any members that could be rivals are. */
        *copy = (struct value){.kind = VALUE_OBJECT, .name = arena_copy(arena, member->name)};
        value_append(&flat->row, copy++);
    }
    struct picks picks = matcher_match(mapping->matcher, &flat->row);
    bool has_told = !mapping->expects_fields;
    for (size_t i = 0; i < mapping->source_count; i++) {
        const struct source *source = &mapping->sources[i];
        const struct pick *pick = &picks.items[source->pick];
        if (source->kind == SOURCE_NOTHING || pick->member == NULL) {
            continue;
        }
        if (pick->rival != NULL) {
            return false;
        }
        flat->sources[i].member = &flat->layout.cells[pick->member - flat->values];
        flat->sources[i].plain = converter_plain_values(&source->converter);
        has_told |= source->tells;
    }
    flat->ignored_count = mapping->is_choosy ? 0 : picks.unknown_count;
    return has_told && !picks.may_be_envelope && picks.outdone == NULL &&
           (flat->ignored_count == 0 || mapping->unknown_fields == UNKNOWN_IGNORE);
}

static bool reads_only_fields(const struct mapping *mapping) {
    for (size_t i = 0; i < mapping->source_count; i++) {
        if (mapping->sources[i].kind != SOURCE_FIELD && mapping->sources[i].kind != SOURCE_NOTHING) {
            return false;
        }
    }
    return mapping->table_name != NULL;
}

void mapping_note_unflat(struct mapping *mapping, struct slice text, struct arena *scratch) {
    struct flat *flat = &mapping->flat;
    if (flat->miss_count++ % MISSES_PER_LESSON != 0 || !json_layout_may_learn(text) || !reads_only_fields(mapping)) {
        return;
    }
    struct error ignored;
    const struct value *row = json_parse(text, scratch, &ignored);
    struct flat next = {.miss_count = flat->miss_count,
                        .row.kind = VALUE_OBJECT,
                        .change = {.op = CHANGE_ROW, .dialect = DIALECT_PLAIN, .after = &flat->row}};
    if (row != NULL && json_layout_learn(&next.layout, text, row) && !next.layout.has_objects &&
        learn_sources(mapping, row, &next)) {
        json_layout_release(&flat->layout);
        *flat = next;
    } else {
        json_layout_release(&next.layout);
    }
}

/* A producer writes record after record with the same names in the same places. So what lies between the values of one
 * record is remembered, and a record that has just that between plain values needs no parser. On a short record, that
 * takes a third of the time. One thread uses a layout at a time. */
#ifndef LOCKSTEP_FORMAT_JSON_LAYOUT_H
#define LOCKSTEP_FORMAT_JSON_LAYOUT_H

#include "value/value.h"

struct json_place;

/* A wanted value of the text that was last read. */
struct json_cell {
    const void *tag;
    const char *start; /* In that text. */
    int64_t whole;
    uint32_t length; /* Of a number, or of a string without its quotes. */
    uint8_t kind;    /* An enum value_kind. */
    bool is_whole;   /* It is a short integer, and `whole` has it. */
};

/* A zeroed struct knows none. */
struct json_layout {
    /* If it is set, the outermost object may come without the members for which it gives NULL. */
    const void *(*tag_of)(const void *context, struct slice name);
    const void *context;

    struct json_cell *cells; /* In the order of the text. */
    size_t cell_count;
    bool has_objects; /* Among the wanted values. */

    struct arena arena;
    struct json_place *places; /* Each value's, in the order of the text. One more has what follows the last. */
    size_t place_count;
    unsigned miss_count;
};

/* What json_parse would give; or NULL, which leaves the text to that. */
struct value *json_layout_read(const struct json_layout *layout, struct slice text, struct arena *arena);

/* The same, but it only fills the cells, and is false for a layout that has objects. */
bool json_layout_fill(struct json_layout *layout, struct slice text);

/* Sets the kind and the content of a value that has none. */
static inline void json_cell_give(const struct json_cell *cell, struct value *value) {
    value->kind = (enum value_kind)cell->kind;
    if (cell->kind == VALUE_TEXT || cell->kind == VALUE_NUMBER) {
        value->text = (struct slice){cell->start + (cell->kind == VALUE_TEXT), cell->length};
    } else if (cell->kind == VALUE_BOOLEAN) {
        value->truth = *cell->start == 't';
    }
}

/* Takes a text that was left to json_parse, with the document that it gave. Now and then it becomes the layout. */
void json_layout_note_miss(struct json_layout *layout, struct slice text, const struct value *document);

/* Its parts, for a caller that chooses its own lessons. `layout` knows none yet, and after a failure needs releasing.
 */
bool json_layout_may_learn(struct slice text);
bool json_layout_learn(struct json_layout *layout, struct slice text, const struct value *document);

void json_layout_release(struct json_layout *layout);

#endif

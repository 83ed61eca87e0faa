/* A producer writes record after record with the same names in the same places. So what lies between the values of one
 * record is remembered, and a record that has just that between plain values needs no parser. On a short record, that
 * takes a third of the time. One thread uses a layout at a time. */
#ifndef LOCKSTEP_FORMAT_JSON_LAYOUT_H
#define LOCKSTEP_FORMAT_JSON_LAYOUT_H

#include "value/value.h"

struct json_place;

/* A zeroed struct knows none. */
struct json_layout {
    /* If it is set, the outermost object may come without the members that it turns down. */
    bool (*is_wanted)(const void *context, struct slice name);
    const void *context;

    struct arena arena;
    struct json_place *places; /* Each value's, in the order of the text. */
    size_t place_count;
    size_t wanted_count;
    struct slice ending;
    unsigned miss_count;
};

/* What json_parse would give; or NULL, which leaves the text to that. */
struct value *json_layout_read(const struct json_layout *layout, struct slice text, struct arena *arena);

/* Takes a text that was left to json_parse, with the document that it gave. Now and then it becomes the layout. */
void json_layout_note_miss(struct json_layout *layout, struct slice text, const struct value *document);

void json_layout_release(struct json_layout *layout);

#endif

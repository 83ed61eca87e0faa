/* Finds, among a row's members, the one that each wanted name stands for. One thread uses a matcher at a time.
 *
 * What a name matches is worked out once and kept, and tried first at the position where it was last seen. The cache
 * is bounded: when it is full, it starts again. */
#ifndef LOCKSTEP_MAPPING_MATCHER_H
#define LOCKSTEP_MAPPING_MATCHER_H

#include "value/names.h"
#include "value/value.h"

struct matcher;

struct pick {
    const struct value *member; /* NULL if the row has none. */
    const struct value *rival;  /* Another that matches just as closely, or NULL. */
    enum closeness closeness;
};

struct picks {
    const struct pick *items;    /* One for each wanted name. */
    size_t unknown_count;        /* Members that nothing wants. */
    size_t unreported_count;     /* Those of them that matcher_note_report would take as new. */
    const struct value *outdone; /* One that lost to a closer match, or NULL. */
    bool may_be_envelope;
};

struct matcher *matcher_create(void);
void matcher_destroy(struct matcher *matcher);

/* Call these before matching; both borrow. The first returns the name's index among the picks. A field goes to the
 * closest of the columns, and apart from that, to the closest of the other names. */
size_t matcher_want(struct matcher *matcher, struct slice name, bool is_column);
void matcher_note_expression(struct matcher *matcher, const char *expression); /* Fields that it names are known. */

/* `row` is an object, or NULL for none. The result lasts until the next call. */
struct picks matcher_match(struct matcher *matcher, const struct value *row);
bool matcher_knows(struct matcher *matcher, struct slice name);
bool matcher_note_report(struct matcher *matcher, struct slice name); /* Whether it is unknown, and new to this call. */

/* The same for one name in any object, without a cache. */
struct pick matcher_find(const struct value *object, struct slice name);

#endif

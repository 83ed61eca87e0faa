/* The columns that would hold every row of a sample, as a CREATE TABLE for MySQL and MariaDB alike. */
#ifndef LOCKSTEP_CLI_INIT_SHAPE_H
#define LOCKSTEP_CLI_INIT_SHAPE_H

#include "cli/init/draft.h"
#include "format/decoder.h"

struct field_shape;

/* A zeroed struct has no fields. It lives in the draft's arena. */
struct shape {
    struct field_shape *first;
    struct text_list names; /* In the order first seen. */
};

void shape_add(struct shape *shape, const struct change *change, struct draft *draft);

/* Appends to the draft's SQL, and notes each field whose name no column can have. `key` may be empty. */
void shape_write_table(const struct shape *shape, const char *table, const struct text_list *key, struct draft *draft);

#endif

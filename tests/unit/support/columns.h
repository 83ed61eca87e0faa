/* A column of every type, as a server would describe it, for testing converters without one. */
#ifndef LOCKSTEP_TESTS_SUPPORT_COLUMNS_H
#define LOCKSTEP_TESTS_SUPPORT_COLUMNS_H

#include "mysql/table.h"

extern const struct column SAMPLE_COLUMNS[];
extern const size_t SAMPLE_COLUMN_COUNT;

/* A nullable column with that name, of the sample whose `type_text` is `type`. */
struct column sample_column(const char *name, const char *type);

#endif

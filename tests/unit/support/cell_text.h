/* Cells as text, for comparing in tests. */
#ifndef LOCKSTEP_TESTS_SUPPORT_CELL_TEXT_H
#define LOCKSTEP_TESTS_SUPPORT_CELL_TEXT_H

#include "base/arena.h"
#include "mysql/cell.h"

/* Numbers and text as they are, bytes as 0x and hex, and otherwise NULL, ABSENT or UNCHANGED. */
const char *cell_text(const struct cell *cell, struct arena *arena);

#endif

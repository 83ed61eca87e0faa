#include "query/stage.h"

#include <stdlib.h>

void tuples_grow(struct tuples *tuples, size_t more) {
    tuples->items = memory_grow(tuples->items, &tuples->capacity, tuples->count + more, sizeof *tuples->items);
}

void tuples_release(struct tuples *tuples) {
    free(tuples->items);
    *tuples = (struct tuples){0};
}

/* A row is merged into the last one whose key may equal its own, by the rules of row_plan.c. That moves it past the
 * rows in between, so nothing is merged across a row whose equals are unknown, a key change or a truncate. */
#include "write/merge/row_pile.h"

#include <stdlib.h>

#include "base/foresee.h"
#include "target/key_change.h"
#include "target/row_key.h"
#include "write/merge/row_plan.h"

enum {
    ROWS_AT_ONCE = 32,
    LIKELY_ROW_BYTES = 3 * CACHE_LINE_BYTES,
    SPARE_BYTES = 8 /* So that the next row with its key usually fits in its place. */
};

struct piled_row {
    uint64_t hash;
    struct row row;
    uint32_t place; /* In `rows`. */
    uint32_t room_bytes;
    struct cell cells[]; /* Then their bytes. */
};

static size_t copy_bytes(const struct row *row) {
    size_t count = key_change_cell_count(row);
    size_t bytes = count * sizeof(struct cell);
    for (size_t i = 0; i < count; i++) {
        bytes += cell_has_bytes(&row->cells[i]) ? row->cells[i].length : 0;
    }
    return bytes;
}

static void copy_into(struct piled_row *copy, const struct row *row) {
    size_t count = key_change_cell_count(row);
    char *out = (char *)(copy->cells + count);
    for (size_t i = 0; i < count; i++) {
        const struct cell *cell = &row->cells[i];
        copy->cells[i] = *cell;
        if (cell_has_bytes(cell)) {
            copy->cells[i].bytes = out;
            out = cell->length > 0 ? mempcpy(out, cell->bytes, cell->length) : out;
        }
    }
    copy->row = *row;
    copy->row.cells = copy->cells;
}

static struct piled_row *copy_anew(struct arena *arena, const struct row *row, size_t room_bytes) {
    struct piled_row *copy = arena_allocate(arena, sizeof *copy + room_bytes);
    copy->room_bytes = (uint32_t)room_bytes;
    copy_into(copy, row);
    return copy;
}

static struct piled_row *put_at(struct row_pile *pile, size_t place, const struct row *row, uint64_t hash) {
    struct piled_row *copy = copy_anew(&pile->arena, row, copy_bytes(row) + SPARE_BYTES);
    copy->hash = hash;
    copy->place = (uint32_t)place;
    pile->rows[place] = &copy->row;
    return copy;
}

static bool absorb(struct row_pile *pile, void **slot, const struct row *row) {
    struct piled_row *held = *slot;
    if (held == NULL || held->place < pile->barrier) {
        return false;
    }
    const struct row *merged = row_plan_merge(&held->row, row, true, &pile->scratch);
    if (merged == NULL || merged == &held->row) {
        return merged != NULL;
    }
    size_t bytes = copy_bytes(merged);
    if (bytes > held->room_bytes) {
        *slot = put_at(pile, held->place, merged, held->hash);
    } else { /* A blend of the two has some of its bytes in the place that it is copied to. */
        copy_into(held, merged == row ? row : &copy_anew(&pile->scratch, merged, bytes)->row);
    }
    return true;
}

static void add_row(struct row_pile *pile, const struct row *row, uint64_t hash, bool is_certain) {
    void **slot = hash_table_find(&pile->latest, hash, NULL, NULL);
    if (!is_certain) {
        put_at(pile, pile->count++, row, hash);
        pile->barrier = pile->count;
    } else if (!absorb(pile, slot, row)) {
        hash_table_put(&pile->latest, slot, put_at(pile, pile->count++, row, hash));
    }
}

/* A pile is far larger than the processor's cache, so the rows of a few keys are fetched at once. */
static void add_few(struct row_pile *pile, const struct row *const *rows, size_t count) {
    uint64_t hashes[ROWS_AT_ONCE];
    bool are_certain[ROWS_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        are_certain[i] = row_is_plain(rows[i]);
        hashes[i] = are_certain[i] ? row_key_hash(rows[i], &are_certain[i]) : 0;
        hash_table_foresee_slot(&pile->latest, hashes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        hash_table_foresee_item(&pile->latest, hashes[i], LIKELY_ROW_BYTES);
    }
    for (size_t i = 0; i < count; i++) {
        add_row(pile, rows[i], hashes[i], are_certain[i]);
    }
}

void row_pile_add(struct row_pile *pile, const struct row *const *rows, size_t count) {
    pile->rows = memory_grow(pile->rows, &pile->capacity, pile->count + count, sizeof(void *));
    hash_table_reserve(&pile->latest, count);
    arena_reset(&pile->scratch);
    pile->added_count += count;
    for (size_t done = 0; done < count; done += ROWS_AT_ONCE) {
        add_few(pile, rows + done, count - done < ROWS_AT_ONCE ? count - done : ROWS_AT_ONCE);
    }
}

size_t row_pile_bytes(const struct row_pile *pile) {
    return pile->arena.used_bytes + pile->count * 3 * sizeof(void *);
}

void row_pile_release(struct row_pile *pile) {
    arena_release(&pile->arena);
    arena_release(&pile->scratch);
    free(pile->rows);
    hash_table_release(&pile->latest);
    *pile = (struct row_pile){0};
}

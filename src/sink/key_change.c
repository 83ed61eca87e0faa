#include "sink/key_change.h"

#include <stdatomic.h>

#include "sink/batch_rows.h"

enum {
    MOST_RECORDS_BACK = 10000,
    MOST_PARTITION_RECORDS_BACK = 2
};

uint64_t key_change_pair(const struct row *row) {
    if (row->target->kind != TARGET_KEYED || (row->op != ROW_UPDATE && !row->needs_stored)) {
        return 0;
    }
    return row->cells[(row->op == ROW_UPDATE ? 3 : 1) * row->target->cell_count].natural;
}

/* As a ROW_UPDATE the delete keeps its place: no row is merged into it, or sorted past it. */
static uint64_t make_pair(struct batch *batch, const struct row *removal, const struct cell *cells) {
    static _Atomic uint64_t pair_count;
    const struct target *target = removal->target;
    size_t count = target->cell_count;
    struct cell *all = key_change_cells(target, batch_arena(batch));
    for (size_t i = 0; i < count; i++) {
        if (target->roles[i].is_key || i == target->version || cells[i].kind == CELL_UNCHANGED) {
            all[i] = cells[i];
        }
        all[count + i] = all[2 * count + i] = removal->cells[i];
    }
    all[3 * count] = key_change_tag(++pair_count);
    batch_replace_row(batch, removal, (struct row){.target = target, .cells = all, .op = ROW_UPDATE});
    return all[3 * count].natural;
}

uint64_t key_change_join(struct batch *batch, const struct target *target, const struct cell *cells, uint64_t event) {
    size_t last = batch_record_count(batch) - 1;
    struct record insert = batch_record(batch, last);
    size_t looked_at = 0;
    for (size_t back = 1; back <= last && back <= MOST_RECORDS_BACK && looked_at < MOST_PARTITION_RECORDS_BACK;
         back++) {
        struct record earlier = batch_record(batch, last - back);
        if (earlier.partition != insert.partition || strcmp(earlier.topic, insert.topic) != 0) {
            continue;
        }
        looked_at++;
        struct row_span span = batch_rows(batch, last - back);
        for (const struct row *row = span.rows; span.count > 0; row++, span.count--) {
            if (row->target == target && row->op == ROW_DELETE && row->cells[target->cell_count].natural == event) {
                return make_pair(batch, row, cells);
            }
        }
    }
    return 0;
}

#include "sink/key_change.h"

#include "sink/batch_rows.h"

enum {
    MOST_RECORDS_BACK = 10000,
    MOST_PARTITION_RECORDS_BACK = 2
};

/* The move sets only the key. It keeps the "unchanged" cells, so that it can never stand as a new row. */
static void make_move(struct batch *batch, const struct row *removal, const struct cell *cells) {
    const struct target *target = removal->target;
    struct cell *both = arena_zeroed(batch_arena(batch), 2 * target->cell_count, sizeof *both);
    for (size_t i = 0; i < target->cell_count; i++) {
        if (target->roles[i].is_key || cells[i].kind == CELL_UNCHANGED) {
            both[i] = cells[i];
        }
        both[target->cell_count + i] = removal->cells[i];
    }
    batch_replace_row(batch, removal, (struct row){.target = target, .cells = both, .op = ROW_UPDATE});
}

void key_change_join(struct batch *batch, const struct target *target, const struct cell *cells, uint64_t event) {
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
                make_move(batch, row, cells);
                return;
            }
        }
    }
}

/* Writes rows in the order given, with as few statements as have the effect of writing them one at a time. */
#ifndef LOCKSTEP_WRITE_SEND_ROW_SENDER_H
#define LOCKSTEP_WRITE_SEND_ROW_SENDER_H

#include "base/foresee.h"
#include "target/row.h"
#include "write/executor.h"

struct row_list {
    const struct row *const *rows;
    size_t count;
};

/* For a walk over the list. Another core has written the cells, and they lie too far apart for this one to expect. */
static inline void row_list_foresee(const struct row_list *list, size_t index) {
    enum {
        ROWS_AHEAD = 4
    };
    const struct row *row = list->rows[MIN(index + ROWS_AHEAD, list->count - 1)];
    if (row->cells != NULL) {
        foresee_reading(row->cells, 0, row->target->cell_count * sizeof *row->cells);
    }
}

/* With `is_final`, a refusal will be held against the rows' record, so refused rows are sent again alone, in every way.
 * After ERROR_BAD_RECORD, `*suspect` may be a guess at the record. */
bool row_sender_send(struct executor *executor, struct row_list list, bool is_final, size_t *suspect,
                     struct error *err);

/* The rest serves this file's siblings. Each takes rows from the front of `list`, all of one target, and says how many
 * in `list->count`, also when it fails. */

bool row_sender_insert(struct executor *executor, struct row_list *list, struct error *err); /* Upserts too. */
bool row_sender_insert_with(struct executor *executor, struct row_list *list, struct constants constants,
                            struct error *err);
bool row_sender_patch(struct executor *executor, struct row_list *list,
                      struct error *err); /* Those that need a stored row. */
/* If it succeeds without `*is_loaded`, it has taken no rows and changed nothing. */
bool row_sender_load(struct executor *executor, struct row_list *list, bool *is_loaded, struct error *err);
bool row_sender_delete(struct executor *executor, struct row_list *list, struct error *err);
/* Locks the stored rows with these keys, and counts them in `matched_rows`. */
bool row_sender_lock(struct executor *executor, struct row_list list, struct error *err);
/* One row that needs, or may find, a stored one. */
bool row_sender_update(struct executor *executor, const struct row *row, struct error *err);
/* Patches the new key of a key change. Unless a live row is there, the cells given in `carried` replace the row's. */
bool row_sender_patch_new_key(struct executor *executor, const struct row *row, const struct cell *carried,
                              struct error *err);
/* Applies the delete of a key change's old row: for good, if the new row will need its other unique values. */
bool row_sender_vacate(struct executor *executor, const struct row *removal, struct error *err);
bool row_sender_clear(struct executor *executor, struct row_list *list, struct error *err);
bool row_sender_truncate(struct executor *executor, const struct row *row, struct error *err);

/* What follows ON DUPLICATE KEY UPDATE for a rollup. */
void row_sender_append_rollup(struct buffer *sql, const struct target *target);

/* Whether an upsert calls its new row lockstep_new, instead of using VALUES(). */
bool row_sender_has_row_alias(const struct server_facts *server);

/* How many of `count` rows the next statement takes, so that a few sizes serve every batch. */
size_t row_sender_statement_rows(size_t count);
size_t row_sender_statement_bytes(const struct executor *executor);

#endif

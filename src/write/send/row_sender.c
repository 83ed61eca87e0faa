#include "write/send/row_sender.h"

#include "write/deleted/key_half_send.h"
#include "write/refusal.h"

enum {
    MOST_EXACT_ROWS = 32,
    FEWEST_ROWS_IN_TURN = 256,
    MOST_STATEMENT_BYTES = 2 << 20,
    ROWS_WITHOUT_LOAD_AFTER_REFUSAL = 100000
};

size_t row_sender_statement_rows(size_t count) {
    if (count <= MOST_EXACT_ROWS) {
        return count;
    }
    size_t size = MOST_EXACT_ROWS;
    while (size <= count / 2) {
        size *= 2;
    }
    return size;
}

size_t row_sender_statement_bytes(const struct executor *executor) {
    size_t half_packet = connection_server(executor->connection)->max_packet_bytes / 2;
    return MIN(half_packet, MOST_STATEMENT_BYTES);
}

static bool load_or_insert(struct executor *executor, struct row_list *list, struct error *err) {
    bool is_loaded = false;
    if (!row_sender_load(executor, list, &is_loaded, err) || is_loaded) {
        return is_loaded;
    }
    if (!row_sender_insert(executor, list, err)) {
        executor->rows_before_load = ROWS_WITHOUT_LOAD_AFTER_REFUSAL;
        return false;
    }
    executor->rows_before_load -= MIN(list->count, executor->rows_before_load);
    return true;
}

static bool grows_at_its_end(const struct table *table) {
    return table->key_count == 0 ||
           (table->keys[0].is_primary && table->columns[table->keys[0].columns[0]].is_auto_increment);
}

static bool append(struct executor *executor, struct row_list *list, struct error *err) {
    executor->is_appending = list->count >= FEWEST_ROWS_IN_TURN && grows_at_its_end(list->rows[0]->target->table);
    bool is_sent = load_or_insert(executor, list, err);
    executor->is_appending = false;
    return is_sent;
}

static bool send_front(struct executor *executor, struct row_list *list, bool is_final, struct error *err) {
    const struct row *row = list->rows[0];
    if ((row->care & CARE_HALF) != 0) {
        list->count = 1;
        return key_half_send(executor, row, err);
    }
    switch ((enum row_op)row->op) {
    case ROW_INSERT:
        return append(executor, list, err);
    case ROW_UPSERT:
    case ROW_MERGE:
        return row_sender_insert(executor, list, err);
    case ROW_PATCH:
        if (row->needs_stored) {
            return row_sender_patch(executor, list, err);
        }
        /* The server judges an upsert as a new row first, whose defaults may fail a CHECK that the stored row passes.
         */
        return row_sender_insert(executor, list, err) ||
               (is_final && err->kind == ERROR_BAD_RECORD && err->code != 0 && row_sender_update(executor, row, err));
    case ROW_UPDATE:
        break;
    case ROW_DELETE:
        return row_sender_delete(executor, list, err);
    case ROW_CLEAR:
        return row_sender_clear(executor, list, err);
    case ROW_TRUNCATE:
        list->count = 1;
        return row_sender_truncate(executor, row, err);
    case ROW_STATEMENT:
        list->count = 1;
        return executor_run_own(executor, row->target, row->cells, err);
    }
    list->count = 1;
    return row_sender_update(executor, row, err);
}

/* Whether one statement sends it with its like, so that a failure leaves nothing of them. */
static bool fails_whole(const struct row *row) {
    return row->op != ROW_UPDATE && row->op != ROW_STATEMENT && !row->needs_stored;
}

bool row_sender_send(struct executor *executor, struct row_list list, bool is_final, size_t *suspect,
                     struct error *err) {
    for (size_t done = 0, alone_until = 0; done < list.count;) {
        bool is_alone = is_final && (done < alone_until || done + 1 == list.count || !fails_whole(list.rows[done]));
        struct row_list front = {list.rows + done, is_alone ? 1 : list.count - done};
        if (send_front(executor, &front, is_alone, err)) {
            done += front.count;
            continue;
        }
        if (is_final && !is_alone && err->kind == ERROR_BAD_RECORD && err->code != 0) {
            alone_until = done + front.count;
            continue;
        }
        const struct target *target = front.rows[0]->target;
        if (err->kind == ERROR_BAD_RECORD && front.count == 1) {
            refusal_excuse(front.rows[0], err);
        }
        if (err->kind == ERROR_BAD_RECORD) {
            size_t index = refusal_find_row(front, err);
            *suspect = index != SIZE_MAX ? front.rows[index]->record : done > 0 ? front.rows[0]->record : SIZE_MAX;
            refusal_explain(target, err);
        } else if (err->kind == ERROR_SETUP || err->kind == ERROR_INTERNAL) {
            error_put_before(err, "writing to %s", target->label);
        }
        return false;
    }
    return true;
}

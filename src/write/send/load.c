/* Plain inserts by LOAD DATA LOCAL, which MySQL takes faster than statements. A load that is not exact is undone, and
 * the rows are left for INSERT to judge. */
#include "mysql/load.h"
#include "write/send/row_sender.h"

enum {
    FEWEST_LOADED_CELLS = 3072,
    FEWEST_LOADED_ROWS = 32,
    ALWAYS_ENOUGH_ROWS = 512,
    PAUSE_FACTOR = 16
};

/* That pay for a load's further round trips. */
static size_t fewest_rows(const struct target *target) {
    size_t rows = FEWEST_LOADED_CELLS / (target->cell_count > 0 ? target->cell_count : 1);
    return rows < FEWEST_LOADED_ROWS ? FEWEST_LOADED_ROWS : rows < ALWAYS_ENOUGH_ROWS ? rows : ALWAYS_ENOUGH_ROWS;
}

static bool is_worth_trying(const struct executor *executor, const struct row_list *list) {
    const struct target *target = list->rows[0]->target;
    const struct server_facts *server = connection_server(executor->connection);
    /* A load would pass over a trigger's errors, perhaps without a warning. */
    return server->local_infile && !server->is_mariadb && list->count >= fewest_rows(target) &&
           executor->rows_before_load == 0 && !target->table->may_have_triggers && target->constants.columns == NULL &&
           target->settings->on_duplicate == DUPLICATE_ERROR;
}

/* The row's cells with NULL for each absent one that is sent, or NULL if it does not fit the load's columns. */
static const struct cell *fit_row(struct arena *arena, const struct row *row, const bool *is_sent) {
    const struct target *target = row->target;
    struct cell *copy = NULL;
    for (size_t i = 0; i < target->cell_count; i++) {
        if (cell_is_given(&row->cells[i]) == is_sent[i]) {
            continue;
        }
        if (!is_sent[i] || !target->columns[i]->default_is_null) {
            return NULL;
        }
        if (copy == NULL) {
            size_t bytes = target->cell_count * sizeof *copy;
            copy = memcpy(arena_allocate(arena, bytes), row->cells, bytes);
        }
        copy[i].kind = CELL_NULL;
    }
    return copy != NULL ? copy : row->cells;
}

/* Sends the columns that the first rows have. Returns how many, or 0 if a load cannot fill them. */
static size_t choose_columns(const struct row_list *list, bool *is_sent, uint16_t *cells, uint16_t *columns) {
    const struct target *target = list->rows[0]->target;
    for (size_t row = 0, end = fewest_rows(target); row < end; row++) {
        if (list->rows[row]->target != target || list->rows[row]->op != ROW_INSERT) {
            return 0;
        }
        for (size_t i = 0; i < target->cell_count; i++) {
            is_sent[i] |= cell_is_given(&list->rows[row]->cells[i]);
        }
    }
    size_t count = 0;
    size_t numbered = 0;
    for (size_t i = 0; i < target->cell_count; i++) {
        if (is_sent[i] && !load_supports(target->columns[i])) {
            return 0;
        }
        if (is_sent[i]) {
            numbered += target->columns[i]->is_auto_increment;
            cells[count] = (uint16_t)i;
            columns[count++] = (uint16_t)(target->columns[i] - target->table->columns);
        }
    }
    /* A load reserves AUTO_INCREMENT values that it never uses. */
    for (size_t i = 0; i < target->table->column_count; i++) {
        numbered -= target->table->columns[i].is_auto_increment;
    }
    return numbered == 0 ? count : 0;
}

bool row_sender_load(struct executor *executor, struct row_list *list, bool *is_loaded, struct error *err) {
    *is_loaded = false;
    if (!is_worth_trying(executor, list)) {
        return true;
    }
    const struct target *target = list->rows[0]->target;
    executor_start(executor);
    struct arena *arena = &executor->scratch;
    bool *is_sent = arena_zeroed(arena, target->cell_count, sizeof *is_sent);
    uint16_t *cells = arena_zeroed(arena, target->cell_count, sizeof *cells);
    uint16_t *columns = arena_zeroed(arena, target->cell_count, sizeof *columns);
    size_t column_count = choose_columns(list, is_sent, cells, columns);
    const struct cell **rows = executor_row_list(executor, list->count);
    size_t count = 0;
    while (column_count > 0 && count < list->count && list->rows[count]->target == target &&
           list->rows[count]->op == ROW_INSERT && (rows[count] = fit_row(arena, list->rows[count], is_sent)) != NULL) {
        row_list_foresee(list, count++);
    }
    struct cell_rows load = {rows, count, cells, column_count, NULL};
    if (count >= fewest_rows(target) && !executor_load(executor, target->table, columns, load, is_loaded, err)) {
        return false;
    }
    if (*is_loaded) {
        list->count = count;
    } else {
        executor->rows_before_load = count >= fewest_rows(target) ? count * PAUSE_FACTOR : fewest_rows(target);
    }
    return true;
}

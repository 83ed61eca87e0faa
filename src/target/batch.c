#include "target/batch.h"

#include <stdlib.h>

#include "base/foresee.h"
#include "target/batch_rows.h"
#include "target/row.h"

enum {
    RECENT_TOPICS = 4,
    MOST_KEPT_ITEMS = 1 << 20
};

struct entry {
    const char *topic;
    const struct record_header *data; /* The headers, then the key, then the value and a NUL. */
    const char *problem;
    int64_t offset;
    int64_t timestamp_ms;
    int32_t partition;
    int32_t leader_epoch;
    uint32_t key_bytes;
    uint32_t value_bytes;
    uint32_t first_row;
    uint32_t header_count : 27;
    uint32_t has_key : 1;
    uint32_t has_value : 1;
    uint32_t is_refused : 1;
    uint32_t is_kept : 1; /* `problem` is only a note. */
    uint32_t is_result : 1;
};

struct batch {
    struct arena arena;
    struct arena refusals;
    struct entry *entries;
    size_t entry_count;
    size_t entry_capacity;
    struct row *rows;
    size_t row_count;
    size_t row_capacity;
    size_t bad_count;
    size_t kept_count;
    size_t result_count;
    size_t unlisted_count;
    size_t refused_count;
    size_t refused_row_count;
    const char *topics[RECENT_TOPICS];
    size_t topics_copied;
    bool has_rollup_rows;
};

struct batch *batch_create(void) {
    return memory_allocate(1, sizeof(struct batch));
}

void batch_destroy(struct batch *batch) {
    if (batch == NULL) {
        return;
    }
    arena_release(&batch->arena);
    arena_release(&batch->refusals);
    free(batch->entries);
    free(batch->rows);
    free(batch);
}

void batch_reset(struct batch *batch) {
    /* The blocks go back to the allocator, so that batches of changing sizes share them rather than each keep its peak.
     */
    arena_release(&batch->arena);
    arena_reset(&batch->refusals);
    if (batch->row_capacity > MOST_KEPT_ITEMS) {
        free(batch->rows);
        batch->rows = NULL;
        batch->row_capacity = 0;
    }
    batch->entry_count = batch->row_count = batch->topics_copied = 0;
    batch->bad_count = batch->refused_count = batch->refused_row_count = 0;
    batch->kept_count = batch->result_count = batch->unlisted_count = 0;
    batch->has_rollup_rows = false;
}

size_t batch_kept_count(const struct batch *batch) {
    return batch->kept_count;
}

size_t batch_read_count(const struct batch *batch) {
    return batch->entry_count - batch->result_count + batch->unlisted_count;
}

bool batch_is_result(const struct batch *batch, size_t index) {
    return batch->entries[index].is_result;
}

const char *batch_note(const struct batch *batch, size_t index) {
    const struct entry *entry = &batch->entries[index];
    return entry->is_kept && !entry->is_refused ? entry->problem : NULL;
}

size_t batch_record_count(const struct batch *batch) {
    return batch->entry_count;
}

size_t batch_size_bytes(const struct batch *batch) {
    return batch->arena.used_bytes + batch->entry_count * sizeof(struct entry) + batch->row_count * sizeof(struct row);
}

size_t batch_bad_count(const struct batch *batch) {
    return batch->bad_count;
}

size_t batch_row_count(const struct batch *batch) {
    return batch->row_count - batch->refused_row_count;
}

bool batch_ends_in_delete(const struct batch *batch) {
    for (size_t i = batch->row_count; i-- > 0 && batch->rows[i].record == batch->rows[batch->row_count - 1].record;) {
        if (batch->rows[i].op == ROW_DELETE) {
            return true;
        }
    }
    return false;
}

struct record batch_record(const struct batch *batch, size_t index) {
    INVARIANT(index < batch->entry_count);
    const struct entry *entry = &batch->entries[index];
    const char *key = (const char *)(entry->data + entry->header_count);
    return (struct record){
        .topic = entry->topic,
        .partition = entry->partition,
        .leader_epoch = entry->leader_epoch,
        .offset = entry->offset,
        .timestamp_ms = entry->timestamp_ms,
        .key = {entry->has_key ? key : NULL, entry->key_bytes},
        .value = {entry->has_value ? key + entry->key_bytes : NULL, entry->value_bytes},
        .headers = entry->data,
        .header_count = entry->header_count,
    };
}

const char *batch_problem(const struct batch *batch, size_t index) {
    INVARIANT(index < batch->entry_count);
    const struct entry *entry = &batch->entries[index];
    return entry->is_kept && !entry->is_refused ? NULL : entry->problem;
}

const char *batch_first_problem(const struct batch *batch) {
    for (size_t i = 0; batch->bad_count > 0; i++) {
        if (batch_problem(batch, i) != NULL) {
            return batch_problem(batch, i);
        }
    }
    return NULL;
}

static void forget_problem(struct batch *batch, size_t index) {
    struct entry *entry = &batch->entries[index];
    batch->bad_count -= batch_problem(batch, index) != NULL;
    if (entry->is_refused) {
        batch->refused_count--;
        batch->refused_row_count -= batch_rows(batch, index).count;
        batch->kept_count += entry->is_kept;
    }
    /* The note of a kept record that was refused lies just before its problem. */
    bool has_note = entry->is_kept && entry->is_refused && entry->problem != NULL;
    entry->problem = has_note ? ((const char *const *)entry->problem)[-1] : NULL;
    entry->is_refused = false;
}

void batch_truncate(struct batch *batch, size_t count) {
    if (count == 0 && batch->unlisted_count == 0) {
        batch_reset(batch);
    }
    while (batch->entry_count > count) {
        forget_problem(batch, batch->entry_count - 1);
        batch->kept_count -= batch->entries[batch->entry_count - 1].is_kept;
        batch->result_count -= batch->entries[batch->entry_count - 1].is_result;
        batch->row_count = batch->entries[--batch->entry_count].first_row;
    }
}

static const char *keep_topic(struct batch *batch, const char *topic) {
    for (size_t i = 0; i < RECENT_TOPICS && i < batch->topics_copied; i++) {
        if (strcmp(batch->topics[i], topic) == 0) {
            return batch->topics[i];
        }
    }
    return batch->topics[batch->topics_copied++ % RECENT_TOPICS] = arena_copy_text(&batch->arena, topic);
}

static char *put_bytes(char *out, struct slice bytes) {
    if (bytes.bytes != NULL) {
        memcpy(out, bytes.bytes, bytes.length);
    }
    return out + bytes.length;
}

/* A writer was the last to read this memory. */
static void foresee_next_records(const struct batch *batch) {
    enum {
        RECORDS_AHEAD = 4,
        NEAREST_BYTES = 8 * CACHE_LINE_BYTES,
        RECORD_BYTES = 4 * CACHE_LINE_BYTES
    };
    foresee_writing(batch->arena.next, NEAREST_BYTES, RECORD_BYTES);
    foresee_writing(batch->entries, (batch->entry_count + RECORDS_AHEAD) * sizeof(struct entry), 1);
    foresee_writing(batch->rows, (batch->row_count + RECORDS_AHEAD) * sizeof(struct row), 1);
}

struct record batch_add_record(struct batch *batch, const struct record *record) {
    size_t header_bytes = record->header_count * sizeof(struct record_header);
    struct record_header *data =
        arena_allocate(&batch->arena, header_bytes + record->key.length + record->value.length + 1);
    *put_bytes(put_bytes((char *)data + header_bytes, record->key), record->value) = '\0';
    for (size_t i = 0; i < record->header_count; i++) {
        data[i].name = arena_copy(&batch->arena, record->headers[i].name);
        data[i].value = arena_copy(&batch->arena, record->headers[i].value);
    }
    if (batch->entry_count == batch->entry_capacity) {
        batch->entries =
            memory_grow(batch->entries, &batch->entry_capacity, batch->entry_count + 1, sizeof(struct entry));
    }
    batch->entries[batch->entry_count++] = (struct entry){
        .topic = keep_topic(batch, record->topic),
        .data = data,
        .offset = record->offset,
        .timestamp_ms = record->timestamp_ms,
        .partition = record->partition,
        .leader_epoch = record->leader_epoch,
        .key_bytes = (uint32_t)record->key.length,
        .value_bytes = (uint32_t)record->value.length,
        .first_row = (uint32_t)batch->row_count,
        .header_count = (uint32_t)record->header_count,
        .has_key = record->key.bytes != NULL,
        .has_value = record->value.bytes != NULL,
    };
    foresee_next_records(batch);
    return batch_record(batch, batch->entry_count - 1);
}

void batch_add_row(struct batch *batch, struct row row) {
    if (batch->row_count == batch->row_capacity) {
        batch->rows = memory_grow(batch->rows, &batch->row_capacity, batch->row_count + 1, sizeof(struct row));
    }
    row.record = (uint32_t)(batch->entry_count - 1);
    batch->rows[batch->row_count++] = row;
    batch->has_rollup_rows |= row.op == ROW_MERGE;
}

void batch_drop_last_row(struct batch *batch) {
    batch->row_count--;
}

void batch_replace_row(struct batch *batch, const struct row *old, struct row row) {
    row.record = old->record;
    batch->rows[old - batch->rows] = row;
}

void batch_set_bad(struct batch *batch, const char *problem) {
    struct entry *entry = &batch->entries[batch->entry_count - 1];
    entry->problem = arena_copy_text(&batch->arena, problem);
    batch->row_count = entry->first_row;
    batch->bad_count++;
}

void batch_keep(struct batch *batch, const char *note) {
    struct entry *entry = &batch->entries[batch->entry_count - 1];
    entry->problem = arena_copy_text(&batch->arena, note);
    entry->is_kept = true;
    batch->kept_count++;
}

void batch_add_result(struct batch *batch, const struct record *place) {
    batch_add_record(batch, place);
    batch->entries[batch->entry_count - 1].is_result = true;
    batch->result_count++;
}

void batch_count_unlisted(struct batch *batch, size_t record_count) {
    batch->unlisted_count += record_count;
}

void batch_copy_bad(struct batch *batch, const struct batch *other) {
    for (size_t i = 0; other->bad_count + other->kept_count > 0 && i < other->entry_count; i++) {
        if (other->entries[i].problem != NULL) {
            struct record record = batch_record(other, i);
            if (other->entries[i].is_result) {
                batch_add_result(batch, &record);
            } else {
                batch_add_record(batch, &record);
            }
            (batch_note(other, i) != NULL ? batch_keep : batch_set_bad)(batch, other->entries[i].problem);
        }
    }
}

struct arena *batch_arena(struct batch *batch) {
    return &batch->arena;
}

static size_t first_row_of(const struct batch *batch, size_t record) {
    return record < batch->entry_count ? batch->entries[record].first_row : batch->row_count;
}

struct row_span batch_rows_between(const struct batch *batch, size_t first_record, size_t end_record) {
    size_t first = first_row_of(batch, first_record);
    size_t end = first_row_of(batch, end_record);
    return (struct row_span){end > first ? batch->rows + first : NULL, end - first};
}

struct row_span batch_rows(const struct batch *batch, size_t record) {
    return batch_rows_between(batch, record, record + 1);
}

/* A result row is spelled out only when it has to be kept. */
static void show_result(struct batch *batch, size_t index) {
    struct entry *entry = &batch->entries[index];
    struct row_span span = batch_rows(batch, index);
    if (entry->is_result && !entry->has_value && span.count > 0) {
        struct buffer json = {0};
        row_write_json(&span.rows[0], &json);
        entry->has_value = true;
        entry->value_bytes = (uint32_t)json.length;
        entry->data = (const void *)arena_take_text(&batch->arena, &json);
    }
}

void batch_refuse(struct batch *batch, size_t record, const char *problem) {
    INVARIANT(batch_problem(batch, record) == NULL);
    struct entry *entry = &batch->entries[record];
    problem = entry->is_result ? arena_format(&batch->refusals, REJECT_RESULT "%s", problem) : problem;
    size_t size = strlen(problem) + 1;
    const char **note = (const char **)arena_allocate(&batch->refusals, sizeof *note + size);
    *note = entry->problem;
    entry->problem = memcpy((void *)(note + 1), problem, size);
    entry->is_refused = true;
    show_result(batch, record);
    batch->kept_count -= entry->is_kept;
    batch->bad_count++;
    batch->refused_count++;
    batch->refused_row_count += batch_rows(batch, record).count;
}

bool batch_has_rollup_rows(const struct batch *batch) {
    return batch->has_rollup_rows;
}

void batch_borrow(struct batch *batch, const struct batch *other) {
    INVARIANT(other->refused_count == 0);
    batch->entries = memory_grow(batch->entries, &batch->entry_capacity, batch->entry_count + other->entry_count + 1,
                                 sizeof(struct entry));
    for (size_t i = 0; i < other->entry_count; i++) {
        struct entry *entry = &batch->entries[batch->entry_count++];
        *entry = other->entries[i];
        entry->first_row = (uint32_t)batch->row_count;
        for (size_t row = other->entries[i].first_row; row < other->row_count && other->rows[row].record == i; row++) {
            batch_add_row(batch, other->rows[row]);
        }
    }
    batch->bad_count += other->bad_count;
    batch->kept_count += other->kept_count;
    batch->result_count += other->result_count;
}

void batch_forget_refusals(struct batch *batch) {
    for (size_t i = 0; batch->refused_count > 0; i++) {
        if (batch->entries[i].is_refused) {
            forget_problem(batch, i);
        }
    }
    arena_reset(&batch->refusals);
}

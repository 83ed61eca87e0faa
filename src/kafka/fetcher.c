/* Partitions are started one by one into a queue of our own, with no group, so an assignment takes effect in the call.
 *
 * Only our own positions count. Whenever the library complains about a partition, all that it has prefetched is thrown
 * away and reading starts again from them, so nothing that it skipped after the complaint is ever seen. */
#include "kafka/fetcher.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "kafka/client.h"
#include "kafka/history.h"

enum {
    BURST_SIZE = 256,
    LOCAL_TIMEOUT_MS = 10000, /* For calls that only wait for the library's thread. */
    REFRESH_TIMEOUT_MS = 1000,
    RETRY_PAUSE_MS = 300,
    STRIKES_TO_BELIEVE = 4, /* A complaint that may pass is believed when it comes this often at one position. */
};

struct slot {
    rd_kafka_topic_t *topic; /* NULL while it is not being read. */
    int strikes;
    int64_t strike_offset;
};

struct fetcher {
    struct client *client;
    struct cluster *cluster;
    rd_kafka_queue_t *queue;
    atomic_bool is_woken;
    bool skips_headers;

    struct positions positions; /* What comes next from each partition. */
    struct slot *slots;         /* One for each position. */
    size_t last_index;
    int64_t restart_at_ms; /* 0 unless a restart is due. */

    rd_kafka_message_t *burst[BURST_SIZE];
    size_t burst_count;
    size_t burst_next;
    struct record_header *headers;
    size_t header_capacity;
};

struct fetcher *fetcher_create(const struct kafka_settings *settings, struct cluster *cluster, struct error *err) {
    struct client *client = client_create(settings, ROLE_FETCHER, NULL, err);
    if (client == NULL) {
        return NULL;
    }
    struct fetcher *fetcher = memory_allocate(1, sizeof *fetcher);
    fetcher->client = client;
    fetcher->cluster = cluster;
    fetcher->queue = rd_kafka_queue_new(client_handle(client));
    return fetcher;
}

static void drop_burst(struct fetcher *fetcher) {
    for (size_t i = 0; i < fetcher->burst_count; i++) {
        rd_kafka_message_destroy(fetcher->burst[i]);
    }
    fetcher->burst_count = 0;
    fetcher->burst_next = 0;
}

static void take_burst(struct fetcher *fetcher) {
    drop_burst(fetcher);
    ssize_t count = rd_kafka_consume_batch_queue(fetcher->queue, 0, fetcher->burst, BURST_SIZE);
    fetcher->burst_count = count > 0 ? (size_t)count : 0;
}

static void stop_reading(struct fetcher *fetcher) {
    for (size_t i = 0; i < fetcher->positions.count; i++) {
        struct slot *slot = &fetcher->slots[i];
        if (slot->topic != NULL) {
            rd_kafka_consume_stop(slot->topic, fetcher->positions.items[i].partition);
            rd_kafka_topic_destroy(slot->topic);
            slot->topic = NULL;
        }
    }
    do {
        take_burst(fetcher);
    } while (fetcher->burst_count > 0);
    fetcher->restart_at_ms = 0;
}

/* Only a seek makes the library compare our leader epoch with the leader's log. It voids what was fetched before it. */
static bool validate_epochs(struct fetcher *fetcher, struct error *err) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)fetcher->positions.count);
    for (size_t i = 0; i < fetcher->positions.count; i++) {
        const struct position *position = &fetcher->positions.items[i];
        if (position->leader_epoch >= 0 && position->next_offset > 0) {
            rd_kafka_topic_partition_t *item =
                rd_kafka_topic_partition_list_add(list, position->topic, position->partition);
            item->offset = position->next_offset;
            rd_kafka_topic_partition_set_leader_epoch(item, position->leader_epoch);
        }
    }
    rd_kafka_error_t *failure =
        list->cnt > 0 ? rd_kafka_seek_partitions(client_handle(fetcher->client), list, LOCAL_TIMEOUT_MS) : NULL;
    rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
    for (int i = 0; i < list->cnt && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        /* A partition in the wrong state has stopped already, and its complaint is in the queue. */
        code = list->elems[i].err == RD_KAFKA_RESP_ERR__STATE ? RD_KAFKA_RESP_ERR_NO_ERROR : list->elems[i].err;
    }
    rd_kafka_error_destroy(failure);
    rd_kafka_topic_partition_list_destroy(list);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || client_fail(fetcher->client, code, "read", err);
}

static bool start_partition(struct fetcher *fetcher, size_t index, struct error *err) {
    const struct position *position = &fetcher->positions.items[index];
    if (position->next_offset < 0) {
        return error_set(err, ERROR_INTERNAL, "%s[%d] has no offset to read from", position->topic,
                         position->partition);
    }
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client_handle(fetcher->client), position->topic, NULL);
    if (topic == NULL ||
        rd_kafka_consume_start_queue(topic, position->partition, position->next_offset, fetcher->queue) != 0) {
        client_fail(fetcher->client, rd_kafka_last_error(), "read", err);
        if (topic != NULL) {
            rd_kafka_topic_destroy(topic);
        }
        return error_prefix(err, "%s[%d]", position->topic, position->partition);
    }
    fetcher->slots[index].topic = topic;
    return true;
}

static bool start_reading(struct fetcher *fetcher, struct error *err) {
    fetcher->restart_at_ms = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < fetcher->positions.count; i++) {
        ok = start_partition(fetcher, i, err);
    }
    if (!ok || !validate_epochs(fetcher, err)) {
        stop_reading(fetcher);
        return false;
    }
    return true;
}

bool fetcher_assign(struct fetcher *fetcher, const struct positions *partitions, struct error *err) {
    stop_reading(fetcher);
    positions_copy(&fetcher->positions, partitions);
    free(fetcher->slots);
    fetcher->slots = memory_allocate(partitions->count + 1, sizeof *fetcher->slots);
    fetcher->last_index = 0;
    return start_reading(fetcher, err);
}

void fetcher_destroy(struct fetcher *fetcher) {
    if (fetcher == NULL) {
        return;
    }
    stop_reading(fetcher);
    rd_kafka_queue_destroy(fetcher->queue);
    client_destroy(fetcher->client);
    positions_release(&fetcher->positions);
    free(fetcher->slots);
    free(fetcher->headers);
    free(fetcher);
}

void fetcher_skip_headers(struct fetcher *fetcher) {
    fetcher->skips_headers = true;
}

void fetcher_wake(struct fetcher *fetcher) {
    atomic_store(&fetcher->is_woken, true);
    rd_kafka_queue_yield(fetcher->queue);
}

/* Messages come in long runs from one partition, so the search starts at the last one. */
static bool find_partition(struct fetcher *fetcher, const rd_kafka_message_t *message, size_t *index) {
    size_t count = fetcher->positions.count;
    for (size_t tried = 0, i = fetcher->last_index; tried < count; tried++, i = i + 1 < count ? i + 1 : 0) {
        if (fetcher->positions.items[i].partition == message->partition && fetcher->slots[i].topic == message->rkt &&
            message->rkt != NULL) {
            fetcher->last_index = *index = i;
            return true;
        }
    }
    return false;
}

static bool is_damage(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__BAD_MSG || code == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
           code == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED || code == RD_KAFKA_RESP_ERR_INVALID_MSG;
}

static enum history_verdict examine(struct fetcher *fetcher, const struct position *position, rd_kafka_resp_err_t code,
                                    const char *complaint, struct error *err) {
    if (code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || code == RD_KAFKA_RESP_ERR__LOG_TRUNCATION) {
        return history_examine(fetcher->cluster, position, complaint, err);
    }
    if (is_damage(code)) {
        error_fill(err, ERROR_DECISION,
                   "%s[%d]: the batch at offset %lld cannot be read: %s. Make a sound replica the leader, or give up "
                   "the batch with `lockstep offsets set`",
                   position->topic, position->partition, (long long)position->next_offset, complaint);
        return HISTORY_SUSPECT;
    }
    struct position copy = *position;
    if (!cluster_verify_topics(fetcher->cluster, &(struct positions){&copy, 1, 1}, err)) {
        return HISTORY_FAILED;
    }
    client_refresh_topic(fetcher->client, position->topic, REFRESH_TIMEOUT_MS); /* The partition may be new. */
    client_fail(fetcher->client, code, "read", err);
    error_put_before(err, "%s[%d]", position->topic, position->partition);
    return err->kind == ERROR_SETUP ? HISTORY_FAILED : HISTORY_SUSPECT;
}

static enum fetch_kind handle_complaint(struct fetcher *fetcher, size_t index, rd_kafka_resp_err_t code,
                                        const char *text, struct error *err) {
    const struct position *position = &fetcher->positions.items[index];
    struct slot *slot = &fetcher->slots[index];
    char *complaint = memory_copy_text(text);
    log_debug("Kafka: %s[%d] at offset %lld: %s", position->topic, position->partition,
              (long long)position->next_offset, complaint);
    stop_reading(fetcher);
    enum history_verdict verdict = examine(fetcher, position, code, complaint, err);
    free(complaint);

    bool is_repeat = verdict == HISTORY_SUSPECT && slot->strike_offset == position->next_offset;
    slot->strikes = (is_repeat ? slot->strikes : 0) + (verdict == HISTORY_SUSPECT);
    slot->strike_offset = position->next_offset;
    if (verdict == HISTORY_FAILED || slot->strikes >= STRIKES_TO_BELIEVE) {
        return FETCH_FAILED;
    }
    fetcher->restart_at_ms = clock_steady_ms() + (slot->strikes == 1 ? 1 : RETRY_PAUSE_MS);
    return FETCH_NOTHING;
}

static rd_kafka_resp_err_t read_headers(struct fetcher *fetcher, const rd_kafka_message_t *message,
                                        struct record *record) {
    rd_kafka_headers_t *headers = NULL;
    rd_kafka_resp_err_t code = rd_kafka_message_headers(message, &headers);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return code == RD_KAFKA_RESP_ERR__NOENT ? RD_KAFKA_RESP_ERR_NO_ERROR : RD_KAFKA_RESP_ERR__BAD_MSG;
    }
    size_t count = rd_kafka_header_cnt(headers);
    fetcher->headers = memory_grow(fetcher->headers, &fetcher->header_capacity, count + 1, sizeof *fetcher->headers);
    for (size_t i = 0; i < count; i++) {
        const char *name = NULL;
        const void *value = NULL;
        size_t value_bytes = 0;
        rd_kafka_header_get_all(headers, i, &name, &value, &value_bytes);
        fetcher->headers[i] = (struct record_header){slice_of(name), {value, value_bytes}};
    }
    record->headers = fetcher->headers;
    record->header_count = count;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

/* Markers may be of a later epoch than the last record. Paired with that record's epoch, an offset beyond them would
 * look like a truncated log. */
static int32_t epoch_before(struct fetcher *fetcher, const struct position *position, int64_t offset) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_t *item = rd_kafka_topic_partition_list_add(list, position->topic, position->partition);
    rd_kafka_position(client_handle(fetcher->client), list);
    int32_t epoch = item->offset == offset ? rd_kafka_topic_partition_get_leader_epoch(item) : -1;
    rd_kafka_topic_partition_list_destroy(list);
    return epoch;
}

static enum fetch_kind deliver(struct fetcher *fetcher, const rd_kafka_message_t *message, struct fetch *fetch,
                               struct error *err) {
    if (!find_partition(fetcher, message, &fetch->index)) {
        return FETCH_NOTHING; /* Left over from an earlier assignment. */
    }
    struct position *position = &fetcher->positions.items[fetch->index];
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        return handle_complaint(fetcher, fetch->index, message->err, rd_kafka_message_errstr(message), err);
    }
    if (message->offset < position->next_offset) {
        return FETCH_NOTHING;
    }
    struct record *record = &fetch->record;
    *record = (struct record){.topic = position->topic, .partition = position->partition, .offset = message->offset};
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        if (message->offset > position->next_offset) {
            position->leader_epoch = epoch_before(fetcher, position, message->offset);
            position->next_offset = message->offset;
        }
        record->leader_epoch = position->leader_epoch;
        record->timestamp_ms = -1;
        return FETCH_END;
    }
    if (!fetcher->skips_headers && read_headers(fetcher, message, record) != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return handle_complaint(fetcher, fetch->index, RD_KAFKA_RESP_ERR__BAD_MSG, "its headers are malformed", err);
    }
    record->leader_epoch = rd_kafka_message_leader_epoch(message);
    record->timestamp_ms = rd_kafka_message_timestamp(message, NULL);
    record->key = (struct slice){message->key, message->key_len};
    record->value = (struct slice){message->payload, message->len};
    position->leader_epoch = record->leader_epoch;
    position->next_offset = message->offset + 1;
    return FETCH_RECORD;
}

/* Takes what has arrived, or else waits for one message. False when there is none. */
static bool refill(struct fetcher *fetcher, int timeout_ms) {
    take_burst(fetcher);
    if (fetcher->burst_count > 0) {
        return true;
    }
    if (timeout_ms <= 0 || atomic_exchange(&fetcher->is_woken, false)) {
        return false;
    }
    fetcher->burst[0] = rd_kafka_consume_queue(fetcher->queue, timeout_ms);
    fetcher->burst_count = fetcher->burst[0] != NULL;
    if (fetcher->burst_count == 0) {
        atomic_store(&fetcher->is_woken, false);
    }
    return fetcher->burst_count > 0;
}

enum fetch_kind fetcher_next(struct fetcher *fetcher, int timeout_ms, struct fetch *fetch, struct error *err) {
    if (fetcher->restart_at_ms != 0) {
        int64_t pause_ms = fetcher->restart_at_ms - clock_steady_ms();
        if (pause_ms > 0) {
            timeout_ms = pause_ms < timeout_ms ? (int)pause_ms : timeout_ms;
        } else if (!start_reading(fetcher, err)) {
            return FETCH_FAILED;
        }
    }
    for (;;) {
        if (fetcher->burst_next == fetcher->burst_count && !refill(fetcher, timeout_ms)) {
            if (fetcher->positions.count > 0 && client_is_refused(fetcher->client, err)) {
                stop_reading(fetcher);
                return FETCH_FAILED;
            }
            return FETCH_NOTHING;
        }
        enum fetch_kind kind = deliver(fetcher, fetcher->burst[fetcher->burst_next++], fetch, err);
        if (kind != FETCH_NOTHING) {
            return kind;
        }
        timeout_ms = 0;
    }
}

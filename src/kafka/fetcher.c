/* Whenever the library complains about a partition, all that it has prefetched is thrown away and reading starts again
 * from our own positions, so nothing that it skipped after the complaint is ever passed over. */
#include "kafka/fetcher.h"

#include <stdlib.h>

#include "base/clock.h"
#include "kafka/inbox.h"
#include "kafka/loss.h"
#include "kafka/request.h"

enum {
    REFRESH_TIMEOUT_MS = 1000,
    RETRY_PAUSE_MS = 500,
    PROBE_MS = 8000,
    STRIKES_TO_BELIEVE = 4, /* A complaint that may pass is believed when it comes this often at one position. */
};

struct strikes {
    int count;
    int unexplained_count; /* Complaints about a position that the log does hold. */
    int64_t offset;
    bool has_fork; /* Kept, since a later try may hear only that the offset is out of range. */
    int64_t fork;
};

struct fetcher {
    struct inbox inbox;
    struct cluster *cluster;
    struct strikes *strikes; /* For each partition. */
    int64_t restart_at_ms;   /* 0 unless a restart is due. */
    bool skips_headers;
    struct record_header *headers;
    size_t header_capacity;
};

struct fetcher *fetcher_create(const struct kafka_settings *settings, struct cluster *cluster, struct error *err) {
    struct client *client = client_create(settings, ROLE_FETCHER, NULL, err);
    if (client == NULL) {
        return NULL;
    }
    struct fetcher *fetcher = memory_allocate(1, sizeof *fetcher);
    fetcher->cluster = cluster;
    inbox_open(&fetcher->inbox, client);
    return fetcher;
}

void fetcher_destroy(struct fetcher *fetcher) {
    if (fetcher == NULL) {
        return;
    }
    inbox_close(&fetcher->inbox);
    free(fetcher->strikes);
    free(fetcher->headers);
    free(fetcher);
}

bool fetcher_assign(struct fetcher *fetcher, const struct positions *partitions, struct error *err) {
    inbox_set(&fetcher->inbox, partitions);
    free(fetcher->strikes);
    fetcher->strikes = memory_allocate(partitions->count + 1, sizeof *fetcher->strikes);
    fetcher->restart_at_ms = 0;
    return inbox_start(&fetcher->inbox, err);
}

void fetcher_skip_headers(struct fetcher *fetcher) {
    fetcher->skips_headers = true;
}

bool fetcher_has_more(const struct fetcher *fetcher) {
    return fetcher->inbox.burst_next < fetcher->inbox.burst_count;
}

void fetcher_wake(struct fetcher *fetcher) {
    inbox_wake(&fetcher->inbox);
}

static bool is_damage(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__BAD_MSG || code == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
           code == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED || code == RD_KAFKA_RESP_ERR_INVALID_MSG;
}

static enum loss_verdict examine(struct fetcher *fetcher, size_t index, rd_kafka_resp_err_t code, const char *complaint,
                                 struct error *err) {
    const struct position *position = &fetcher->inbox.positions.items[index];
    struct strikes *strikes = &fetcher->strikes[index];
    if (code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || code == RD_KAFKA_RESP_ERR__LOG_TRUNCATION) {
        strikes->has_fork = loss_find_fork(complaint, &strikes->fork) || strikes->has_fork;
        return loss_examine(fetcher->cluster, position, strikes->has_fork ? &strikes->fork : NULL, err);
    }
    if (is_damage(code)) {
        error_fill(err, ERROR_DECISION,
                   "%s[%d]: the batch at offset %lld cannot be read: %s. Make a sound replica the leader, or give up "
                   "the batch with `lockstep offsets set`",
                   position->topic, position->partition, (long long)position->next_offset, complaint);
        return LOSS_SUSPECT;
    }
    struct position copy = *position;
    if (!cluster_verify_topics(fetcher->cluster, &(struct positions){&copy, 1, 1, false}, err)) {
        return LOSS_FAILED;
    }
    client_refresh_topic(fetcher->inbox.client, position->topic, REFRESH_TIMEOUT_MS); /* The partition may be new. */
    client_fail(fetcher->inbox.client, code, "read", err);
    error_put_before(err, "%s[%d]", position->topic, position->partition);
    return err->kind == ERROR_SETUP ? LOSS_FAILED : LOSS_SUSPECT;
}

APART static enum fetch_kind handle_complaint(struct fetcher *fetcher, size_t index, rd_kafka_resp_err_t code,
                                              const char *text, struct error *err) {
    const struct position *position = &fetcher->inbox.positions.items[index];
    struct strikes *strikes = &fetcher->strikes[index];
    char *complaint = memory_copy_text(text);
    log_debug("Kafka: %s[%d] at offset %lld: %s", position->topic, position->partition,
              (long long)position->next_offset, complaint);
    inbox_stop(&fetcher->inbox);
    if (strikes->offset != position->next_offset) {
        *strikes = (struct strikes){.offset = position->next_offset};
    }
    enum loss_verdict verdict = examine(fetcher, index, code, complaint, err);
    if (verdict == LOSS_NONE && ++strikes->unexplained_count >= STRIKES_TO_BELIEVE) {
        log_rarely(LOG_WARN, "%s[%d]: Kafka keeps refusing offset %lld, although its log holds it. Trying again",
                   position->topic, position->partition, (long long)position->next_offset);
        client_refresh_topic(fetcher->inbox.client, position->topic, REFRESH_TIMEOUT_MS);
    }
    free(complaint);

    strikes->count = verdict == LOSS_SUSPECT ? strikes->count + 1 : 0;
    if (verdict == LOSS_FAILED || strikes->count >= STRIKES_TO_BELIEVE) {
        return FETCH_FAILED;
    }
    fetcher->restart_at_ms = clock_steady_ms() + (strikes->count == 1 ? 1 : RETRY_PAUSE_MS);
    return FETCH_NOTHING;
}

/* To find that there are none, the library would allocate a parser. Its value points into the batch, where the
 * next byte begins the number of headers. The formats before epochs have neither. */
static bool may_have_headers(const struct record *record) {
    return record->leader_epoch < 0 || record->value.length == 0 || record->value.bytes[record->value.length] != 0;
}

APART static rd_kafka_resp_err_t read_headers(struct fetcher *fetcher, const rd_kafka_message_t *message,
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
APART static int32_t epoch_before(struct fetcher *fetcher, const struct position *position, int64_t offset) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_t *item = rd_kafka_topic_partition_list_add(list, position->topic, position->partition);
    rd_kafka_position(client_handle(fetcher->inbox.client), list);
    int32_t epoch = item->offset == offset ? rd_kafka_topic_partition_get_leader_epoch(item) : -1;
    rd_kafka_topic_partition_list_destroy(list);
    return epoch;
}

static enum fetch_kind deliver(struct fetcher *fetcher, const rd_kafka_message_t *message, struct fetch *fetch,
                               struct error *err) {
    struct position *position = &fetcher->inbox.positions.items[fetch->index];
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        return handle_complaint(fetcher, fetch->index, message->err, rd_kafka_message_errstr(message), err);
    }
    if (message->offset < position->next_offset) {
        return FETCH_NOTHING;
    }
    struct record *record = &fetch->record;
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        if (message->offset > position->next_offset) {
            position->leader_epoch = epoch_before(fetcher, position, message->offset);
            position->next_offset = message->offset;
        }
        *record = (struct record){.topic = position->topic,
                                  .partition = position->partition,
                                  .leader_epoch = position->leader_epoch,
                                  .offset = message->offset,
                                  .timestamp_ms = -1};
        return FETCH_END;
    }
    rd_kafka_timestamp_type_t kind = RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
    int64_t timestamp_ms = rd_kafka_message_timestamp(message, &kind);
    *record = (struct record){.topic = position->topic,
                              .partition = position->partition,
                              .leader_epoch = rd_kafka_message_leader_epoch(message),
                              .offset = message->offset,
                              .timestamp_ms = timestamp_ms,
                              .key = {message->key, message->key_len},
                              .value = {message->payload, message->len},
                              .has_append_time = kind == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME};
    if (!fetcher->skips_headers && may_have_headers(record) &&
        read_headers(fetcher, message, record) != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return handle_complaint(fetcher, fetch->index, RD_KAFKA_RESP_ERR__BAD_MSG, "its headers are malformed", err);
    }
    position->leader_epoch = record->leader_epoch;
    position->next_offset = message->offset + 1;
    return FETCH_RECORD;
}

enum fetch_kind fetcher_next(struct fetcher *fetcher, int timeout_ms, struct fetch *fetch, struct error *err) {
    struct inbox *inbox = &fetcher->inbox;
    if (fetcher->restart_at_ms != 0) {
        int64_t pause_ms = fetcher->restart_at_ms - clock_steady_ms();
        if (pause_ms > 0) {
            timeout_ms = pause_ms < timeout_ms ? (int)pause_ms : timeout_ms;
        } else {
            fetcher->restart_at_ms = 0;
            if (!inbox_start(inbox, err)) {
                return FETCH_FAILED;
            }
        }
    }
    const rd_kafka_message_t *message = NULL;
    switch (inbox_next(inbox, timeout_ms, &message, &fetch->index, err)) {
    case INBOX_MESSAGE:
        return deliver(fetcher, message, fetch, err);
    case INBOX_NOTHING:
        return inbox->positions.count > 0 && client_is_refused(inbox->client, err) ? FETCH_FAILED : FETCH_NOTHING;
    case INBOX_FAILED:
        break;
    }
    return FETCH_FAILED;
}

/* Reads until every partition has given its first answer, and takes those out of `open`. Silence means an offset inside
 * a transaction that is still open. A failure leaves the partition that it is about in `fetch`, or SIZE_MAX. */
static bool probe(struct fetcher *fetcher, const struct positions *asked, struct positions *open, struct fetch *fetch,
                  struct error *err) {
    fetch->index = SIZE_MAX;
    if (!fetcher_assign(fetcher, asked, err)) {
        return false;
    }
    inbox_stop(&fetcher->inbox); /* The check of the epoch must not wait for a record. */
    enum fetch_kind kind = inbox_start(&fetcher->inbox, err) ? FETCH_NOTHING : FETCH_FAILED;
    for (int64_t deadline_ms = clock_steady_ms() + PROBE_MS;
         kind != FETCH_FAILED && open->count > 0 && clock_steady_ms() < deadline_ms;) {
        fetch->index = SIZE_MAX;
        kind = fetcher_next(fetcher, RETRY_PAUSE_MS, fetch, err);
        const struct position *answered = kind == FETCH_RECORD || kind == FETCH_END
                                              ? positions_find(open, fetch->record.topic, fetch->record.partition)
                                              : NULL;
        if (answered != NULL) {
            positions_remove(open, answered);
            deadline_ms = clock_steady_ms() + PROBE_MS;
        }
    }
    return kind != FETCH_FAILED;
}

bool cluster_check_history(struct cluster *cluster, const struct position *position, struct error *err) {
    struct position copies[] = {*position, *position};
    struct fetcher *fetcher = fetcher_create(cluster_settings(cluster), cluster, err);
    struct fetch fetch;
    bool is_intact = fetcher != NULL && probe(fetcher, &(struct positions){&copies[0], 1, 1, false},
                                              &(struct positions){&copies[1], 1, 1, false}, &fetch, err);
    fetcher_destroy(fetcher);
    return is_intact;
}

/* One complaint has lasted, so the others that name a fork are believed with it. */
static void take_forks(const struct fetcher *fetcher, const struct positions *asked, size_t failed,
                       struct positions *open, struct positions *positions) {
    for (size_t i = 0; i < asked->count; i++) {
        const struct position *at = &asked->items[i];
        const struct strikes *strikes = &fetcher->strikes[i];
        const struct position *unanswered = positions_find(open, at->topic, at->partition);
        bool has_fork = strikes->has_fork && strikes->fork >= 0 && strikes->fork < at->next_offset;
        if (unanswered != NULL && (has_fork || i == failed)) {
            positions_find(positions, at->topic, at->partition)->next_offset = has_fork ? strikes->fork : -1;
            positions_remove(open, unanswered);
        }
    }
}

/* Only reading shows where a truncated log forks. */
bool cluster_find_forks(struct cluster *cluster, struct positions *positions, struct error *err) {
    struct positions open = {0};
    struct positions asked = {0};
    positions_copy(&open, positions);
    struct fetcher *fetcher = fetcher_create(cluster_settings(cluster), cluster, err);
    bool is_well = fetcher != NULL;
    while (is_well && open.count > 0) {
        struct fetch fetch;
        positions_copy(&asked, &open);
        if (probe(fetcher, &asked, &open, &fetch, err)) {
            break;
        }
        is_well = err->kind == ERROR_DECISION && fetch.index != SIZE_MAX;
        take_forks(fetcher, &asked, fetch.index, &open, positions);
    }
    fetcher_destroy(fetcher);
    positions_release(&open);
    positions_release(&asked);
    return is_well;
}

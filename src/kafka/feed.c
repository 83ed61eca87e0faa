/* A broker fills its reply from the first partitions that it is asked for, and after a full queue the library always
 * asks in the same order. Under a backlog the rest would starve, perhaps until retention took their records. So while
 * the queue stays full, partitions that have had a turn rest until the others have had theirs.
 *
 * A partition that the library has stopped fetching looks like an idle one. So one that has long been silent is started
 * afresh, which an idle one answers with its end. */
#include "kafka/feed.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/fault.h"

enum {
    LOCAL_TIMEOUT_MS = 10000, /* For a call that only waits for the library's thread. */
    TURN_MS = 500,
    HANDOVER_MS = 60,      /* How long the waiting partitions have to deliver before the resting ones return. */
    FALSE_ALARM_MS = 5000, /* No turns for this long after that: what looked like records was an open transaction. */
    SILENCE_LOOK_MS = 5000,
    SILENT_LOOKS_TO_RESTART =
        4, /* Doubled by each restart that brings nothing, so that a slow reply can still arrive. */
    MOST_DOUBLINGS = 4,
};

/* Whether the leader's log still leads up to our position. The question is put only to a leader that has just answered:
 * if it waits on one that then leaves the cluster, librdkafka's threads can deadlock (its issue 5476). */
enum epoch_check {
    CHECK_NOT_NEEDED,
    CHECK_AWAITS_ANSWER,
    CHECK_AT_NEXT_START
};

struct feed_partition {
    rd_kafka_topic_t *topic; /* NULL while it is not being read. */
    bool had_turn;
    bool is_starting;
    enum epoch_check check;
    int silent_looks;
    int silent_restarts;
};

void feed_open(struct feed *feed, struct client *client) {
    feed->client = client;
    feed->queue = rd_kafka_queue_new(client_handle(client));
}

static void take_burst(struct feed *feed) {
    for (size_t i = 0; i < feed->burst_count; i++) {
        rd_kafka_message_destroy(feed->burst[i]);
    }
    ssize_t count = rd_kafka_consume_batch_queue(feed->queue, 0, feed->burst, FEED_BURST_SIZE);
    feed->burst_count = count > 0 ? (size_t)count : 0;
    feed->burst_next = 0;
}

/* The library voids the partition's messages that are still in the queue. */
static void stop_partition(struct feed *feed, size_t index) {
    struct feed_partition *partition = &feed->partitions[index];
    if (partition->topic != NULL) {
        rd_kafka_consume_stop(partition->topic, feed->positions.items[index].partition);
        rd_kafka_topic_destroy(partition->topic);
        partition->topic = NULL;
    }
}

void feed_stop(struct feed *feed) {
    for (size_t i = 0; i < feed->positions.count; i++) {
        stop_partition(feed, i);
    }
    do {
        take_burst(feed);
    } while (feed->burst_count > 0);
    feed->has_checks_due = false;
    feed->resting_count = 0;
}

void feed_set(struct feed *feed, const struct positions *positions) {
    feed_stop(feed);
    positions_copy(&feed->positions, positions);
    free(feed->partitions);
    feed->partitions = memory_allocate(positions->count + 1, sizeof *feed->partitions);
    feed->last_index = 0;
}

void feed_close(struct feed *feed) {
    feed_stop(feed);
    rd_kafka_queue_destroy(feed->queue);
    client_destroy(feed->client);
    positions_release(&feed->positions);
    free(feed->partitions);
}

/* Only a seek makes the library compare our leader epoch with the leader's log. It voids what was fetched before it. */
static bool validate_epochs(struct feed *feed, struct error *err) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)feed->positions.count);
    for (size_t i = 0; i < feed->positions.count; i++) {
        const struct position *position = &feed->positions.items[i];
        struct feed_partition *partition = &feed->partitions[i];
        if (!partition->is_starting) {
            continue;
        }
        if (position->leader_epoch < 0 || position->next_offset == 0) {
            partition->check = CHECK_NOT_NEEDED;
        } else if (partition->check != CHECK_AT_NEXT_START) {
            partition->check = CHECK_AWAITS_ANSWER;
        } else {
            partition->check = CHECK_NOT_NEEDED;
            rd_kafka_topic_partition_t *item =
                rd_kafka_topic_partition_list_add(list, position->topic, position->partition);
            item->offset = position->next_offset;
            rd_kafka_topic_partition_set_leader_epoch(item, position->leader_epoch);
        }
    }
    rd_kafka_error_t *failure =
        list->cnt > 0 ? rd_kafka_seek_partitions(client_handle(feed->client), list, LOCAL_TIMEOUT_MS) : NULL;
    rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
    for (int i = 0; i < list->cnt && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        /* A partition in the wrong state has stopped already, and its complaint is in the queue. */
        code = list->elems[i].err == RD_KAFKA_RESP_ERR__STATE ? RD_KAFKA_RESP_ERR_NO_ERROR : list->elems[i].err;
    }
    rd_kafka_error_destroy(failure);
    rd_kafka_topic_partition_list_destroy(list);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || client_fail(feed->client, code, "read", err);
}

static bool start_partition(struct feed *feed, size_t index, struct error *err) {
    const struct position *position = &feed->positions.items[index];
    if (position->next_offset < 0) {
        return error_set(err, ERROR_INTERNAL, "%s[%d] has no offset to read from", position->topic,
                         position->partition);
    }
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client_handle(feed->client), position->topic, NULL);
    if (topic == NULL ||
        rd_kafka_consume_start_queue(topic, position->partition, position->next_offset, feed->queue) != 0) {
        client_fail(feed->client, rd_kafka_last_error(), "read", err);
        if (topic != NULL) {
            rd_kafka_topic_destroy(topic);
        }
        return error_prefix(err, "%s[%d]", position->topic, position->partition);
    }
    feed->partitions[index].topic = topic;
    if (fault_disables("first-fetch") && feed->partitions[index].silent_restarts == 0) {
        rd_kafka_consume_stop(topic, position->partition);
    }
    return true;
}

static bool start_stopped(struct feed *feed, bool only_for_checks, struct error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < feed->positions.count; i++) {
        struct feed_partition *partition = &feed->partitions[i];
        partition->is_starting =
            partition->topic == NULL && (!only_for_checks || partition->check == CHECK_AT_NEXT_START);
        ok = !partition->is_starting || start_partition(feed, i, err);
    }
    feed->has_checks_due = false;
    if (!ok || !validate_epochs(feed, err)) {
        feed_stop(feed);
        return false;
    }
    return true;
}

/* It also begins a new round of turns, for which it starts only the resting partitions. */
bool feed_start(struct feed *feed, struct error *err) {
    for (size_t i = 0; i < feed->positions.count; i++) {
        feed->partitions[i].had_turn = false;
    }
    feed->resting_count = 0;
    feed->review_at_ms = clock_steady_ms() + TURN_MS;
    return start_stopped(feed, false, err);
}

/* Every reply tells each partition's end, even when it has no room for its records. */
static bool is_any_waiting(const struct feed *feed) {
    for (size_t i = 0; i < feed->positions.count; i++) {
        const struct position *position = &feed->positions.items[i];
        int64_t first = 0;
        int64_t end = 0;
        if (!feed->partitions[i].had_turn &&
            rd_kafka_get_watermark_offsets(client_handle(feed->client), position->topic, position->partition, &first,
                                           &end) == RD_KAFKA_RESP_ERR_NO_ERROR &&
            end > position->next_offset) {
            return true;
        }
    }
    return false;
}

static bool review_turns(struct feed *feed, struct error *err) {
    if (!is_any_waiting(feed)) {
        return feed_start(feed, err);
    }
    for (size_t i = 0; i < feed->positions.count; i++) {
        if (feed->partitions[i].had_turn && feed->partitions[i].topic != NULL) {
            stop_partition(feed, i);
            feed->resting_count++;
        }
    }
    feed->review_at_ms = clock_steady_ms() + TURN_MS;
    return true;
}

static bool restart_silent(struct feed *feed, struct error *err) {
    bool has_stopped_any = false;
    for (size_t i = 0; i < feed->positions.count; i++) {
        struct feed_partition *partition = &feed->partitions[i];
        if (partition->topic != NULL && ++partition->silent_looks > SILENT_LOOKS_TO_RESTART
                                                                        << partition->silent_restarts) {
            log_debug("Kafka: %s[%d] is silent; starting it afresh", feed->positions.items[i].topic,
                      feed->positions.items[i].partition);
            stop_partition(feed, i);
            partition->silent_looks = 0;
            partition->silent_restarts += partition->silent_restarts < MOST_DOUBLINGS ? 1 : 0;
            has_stopped_any = true;
        }
    }
    feed->silence_look_at_ms = clock_steady_ms() + SILENCE_LOOK_MS;
    return !has_stopped_any || feed_start(feed, err);
}

static bool await_one(struct feed *feed, int timeout_ms) {
    if (timeout_ms > 0 && !atomic_exchange(&feed->is_woken, false)) {
        feed->burst[0] = rd_kafka_consume_queue(feed->queue, timeout_ms);
        feed->burst_count = feed->burst[0] != NULL;
        if (feed->burst_count == 0) {
            atomic_store(&feed->is_woken, false);
        }
    }
    return feed->burst_count > 0;
}

/* The queue ran dry while some partitions rest: either the turn has only just passed, or the round is over. */
static enum feed_result await_handover(struct feed *feed, int timeout_ms, struct error *err) {
    feed->burst[0] = rd_kafka_consume_queue(feed->queue, HANDOVER_MS);
    feed->burst_count = feed->burst[0] != NULL;
    if (feed->burst_count > 0) {
        return FEED_MESSAGE;
    }
    if (atomic_exchange(&feed->is_woken, false)) {
        return FEED_NOTHING;
    }
    bool was_false_alarm = is_any_waiting(feed);
    if (!feed_start(feed, err)) {
        return FEED_FAILED;
    }
    feed->review_at_ms += was_false_alarm ? FALSE_ALARM_MS : 0;
    return await_one(feed, timeout_ms) ? FEED_MESSAGE : FEED_NOTHING;
}

static enum feed_result refill(struct feed *feed, int timeout_ms, struct error *err) {
    if (feed->has_checks_due && !start_stopped(feed, true, err)) {
        return FEED_FAILED;
    }
    int64_t now_ms = clock_steady_ms();
    bool is_backlog = feed->burst_count == FEED_BURST_SIZE;
    if (now_ms >= feed->review_at_ms && (is_backlog || feed->resting_count > 0) && !review_turns(feed, err)) {
        return FEED_FAILED;
    }
    take_burst(feed);
    if (feed->burst_count > 0) {
        return FEED_MESSAGE;
    }
    if (feed->resting_count > 0) {
        return await_handover(feed, timeout_ms, err);
    }
    /* Only with an empty queue and no turns going on does silence mean that nothing was fetched. */
    if (now_ms >= feed->silence_look_at_ms && !restart_silent(feed, err)) {
        return FEED_FAILED;
    }
    if (feed->review_at_ms < now_ms + TURN_MS) {
        feed->review_at_ms = now_ms + TURN_MS; /* The queue has room, so the library takes turns by itself. */
    }
    return await_one(feed, timeout_ms) ? FEED_MESSAGE : FEED_NOTHING;
}

/* Messages come in long runs from one partition, so the search starts at the last one. */
static bool find_partition(struct feed *feed, const rd_kafka_message_t *message, size_t *index) {
    size_t count = message->rkt != NULL ? feed->positions.count : 0;
    for (size_t tried = 0, i = feed->last_index; tried < count; tried++, i = i + 1 < count ? i + 1 : 0) {
        if (feed->positions.items[i].partition == message->partition && feed->partitions[i].topic == message->rkt) {
            feed->last_index = *index = i;
            return true;
        }
    }
    return false;
}

/* A record of our own epoch shows that the log up to it is the one that we read. After any other first answer, the
 * partition stays stopped for the rest of the burst, and is then started with the check. */
static bool may_deliver(struct feed *feed, size_t index, const rd_kafka_message_t *message) {
    struct feed_partition *partition = &feed->partitions[index];
    const struct position *position = &feed->positions.items[index];
    bool is_record = message->err == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (!is_record && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        partition->check = CHECK_AT_NEXT_START; /* A complaint; only the check can say where a log forks. */
        return true;
    }
    if (partition->check == CHECK_NOT_NEEDED || (is_record && message->offset >= position->next_offset &&
                                                 rd_kafka_message_leader_epoch(message) == position->leader_epoch)) {
        partition->check = CHECK_NOT_NEEDED;
        return true;
    }
    stop_partition(feed, index);
    partition->check = CHECK_AT_NEXT_START;
    feed->has_checks_due = true;
    return false;
}

enum feed_result feed_next(struct feed *feed, int timeout_ms, const rd_kafka_message_t **message, size_t *index,
                           struct error *err) {
    for (;; timeout_ms = 0) {
        enum feed_result result = feed->burst_next < feed->burst_count ? FEED_MESSAGE : refill(feed, timeout_ms, err);
        if (result != FEED_MESSAGE) {
            return result;
        }
        *message = feed->burst[feed->burst_next++];
        if (find_partition(feed, *message, index) && may_deliver(feed, *index, *message)) {
            struct feed_partition *partition = &feed->partitions[*index];
            partition->had_turn |= (*message)->err == RD_KAFKA_RESP_ERR_NO_ERROR;
            partition->silent_looks = partition->silent_restarts = 0;
            return FEED_MESSAGE;
        }
    }
}

void feed_wake(struct feed *feed) {
    atomic_store(&feed->is_woken, true);
    rd_kafka_queue_yield(feed->queue);
}

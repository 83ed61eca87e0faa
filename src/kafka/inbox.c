/* A broker fills its reply from the first partitions that it is asked for, and after a full queue the library always
 * asks in the same order. Under a backlog the rest would starve, perhaps until retention took their records. So while
 * the queue stays full, partitions that have had a turn rest until the others have had theirs. */
#include "kafka/inbox.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/foresee.h"

enum {
    LOCAL_TIMEOUT_MS = 10000, /* For a call that only waits for the library's thread. */
    TURN_MS = 500,
    HANDOVER_MS = 60,      /* How long the waiting partitions have to deliver before the resting ones return. */
    FALSE_ALARM_MS = 5000, /* No turns for this long after that: what looked like records was an open transaction. */
    TOUCH_EVERY_MS = 5000,
    FORESEEN_MESSAGES = 8,
};

/* Whether the leader's log still leads up to our position. The question is put only to a leader that has just answered:
 * if it waits on one that then leaves the cluster, librdkafka's threads can deadlock (its issue 5476). */
enum epoch_check {
    CHECK_NOT_NEEDED,
    CHECK_AWAITS_ANSWER,
    CHECK_AT_NEXT_START,
    CHECK_ASKED
};

struct inbox_partition {
    rd_kafka_topic_t *topic; /* NULL while it is not being read. */
    bool had_turn;
    enum epoch_check check;
};

void inbox_open(struct inbox *inbox, struct client *client) {
    inbox->client = client;
    inbox->queue = rd_kafka_queue_new(client_handle(client));
    fetch_size_watch(client_fetch_size(client), inbox->queue);
}

static void take_burst(struct inbox *inbox) {
    fetch_size_note(client_fetch_size(inbox->client), inbox->burst, inbox->burst_count);
    for (size_t i = 0; i < inbox->burst_count; i++) {
        rd_kafka_message_destroy(inbox->burst[i]);
    }
    ssize_t count = rd_kafka_consume_batch_queue(inbox->queue, 0, inbox->burst, INBOX_BURST_SIZE);
    inbox->burst_count = count > 0 ? (size_t)count : 0;
    inbox->burst_next = 0;
    fetch_size_note_room(client_fetch_size(inbox->client));
}

/* The library voids the partition's messages that are still in the queue. */
static void stop_partition(struct inbox *inbox, size_t index) {
    struct inbox_partition *partition = &inbox->partitions[index];
    if (partition->topic != NULL) {
        rd_kafka_consume_stop(partition->topic, inbox->positions.items[index].partition);
        rd_kafka_topic_destroy(partition->topic);
        partition->topic = NULL;
    }
}

void inbox_stop(struct inbox *inbox) {
    for (size_t i = 0; i < inbox->positions.count; i++) {
        stop_partition(inbox, i);
        if (inbox->partitions[i].check != CHECK_NOT_NEEDED) {
            inbox->partitions[i].check =
                CHECK_AT_NEXT_START; /* Or one's complaint could cut off another's each time. */
        }
    }
    do {
        take_burst(inbox);
    } while (inbox->burst_count > 0);
    inbox->has_checks_due = false;
    inbox->resting_count = 0;
}

void inbox_set(struct inbox *inbox, const struct positions *positions) {
    inbox_stop(inbox);
    positions_copy(&inbox->positions, positions);
    free(inbox->partitions);
    inbox->partitions = memory_allocate(positions->count + 1, sizeof *inbox->partitions);
    inbox->last_index = 0;
}

void inbox_close(struct inbox *inbox) {
    inbox_stop(inbox);
    fetch_size_watch(client_fetch_size(inbox->client), NULL);
    rd_kafka_queue_destroy(inbox->queue);
    client_destroy(inbox->client);
    positions_release(&inbox->positions);
    free(inbox->partitions);
}

static rd_kafka_resp_err_t start_fetching(struct inbox *inbox, const struct position *position,
                                          rd_kafka_topic_t *topic) {
    bool is_started =
        rd_kafka_consume_start_queue(topic, position->partition, position->next_offset, inbox->queue) == 0;
    return is_started ? RD_KAFKA_RESP_ERR_NO_ERROR : rd_kafka_last_error();
}

/* Only a seek makes the library compare our leader epoch with the leader's log. The partition is paused until then, or
 * a fetch could come first and fail as out of range, which does not say where the log forks. */
static rd_kafka_resp_err_t start_with_check(struct inbox *inbox, const struct position *position,
                                            rd_kafka_topic_t *topic) {
    rd_kafka_t *handle = client_handle(inbox->client);
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_t *item = rd_kafka_topic_partition_list_add(list, position->topic, position->partition);
    item->offset = position->next_offset;
    rd_kafka_topic_partition_set_leader_epoch(item, position->leader_epoch);
    rd_kafka_pause_partitions(handle, list);
    rd_kafka_resp_err_t code = start_fetching(inbox, position, topic);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        rd_kafka_error_t *failure = rd_kafka_seek_partitions(handle, list, LOCAL_TIMEOUT_MS);
        code = failure != NULL ? rd_kafka_error_code(failure) : item->err;
        rd_kafka_error_destroy(failure);
    }
    rd_kafka_resume_partitions(handle, list);
    rd_kafka_topic_partition_list_destroy(list);
    /* A partition in the wrong state has stopped already, and its complaint is in the queue. */
    return code == RD_KAFKA_RESP_ERR__STATE ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
}

static bool start_partition(struct inbox *inbox, size_t index, struct error *err) {
    const struct position *position = &inbox->positions.items[index];
    struct inbox_partition *partition = &inbox->partitions[index];
    if (position->next_offset < 0) {
        return error_set(err, ERROR_INTERNAL, "%s[%d] has no offset to read from", position->topic,
                         position->partition);
    }
    if (position->leader_epoch < 0 || position->next_offset == 0) {
        partition->check = CHECK_NOT_NEEDED;
    } else {
        partition->check = partition->check == CHECK_AT_NEXT_START ? CHECK_ASKED : CHECK_AWAITS_ANSWER;
    }
    partition->topic = rd_kafka_topic_new(client_handle(inbox->client), position->topic, NULL);
    rd_kafka_resp_err_t code = partition->topic == NULL          ? rd_kafka_last_error()
                               : partition->check == CHECK_ASKED ? start_with_check(inbox, position, partition->topic)
                                                                 : start_fetching(inbox, position, partition->topic);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
        client_fail(inbox->client, code, "read", err);
        return error_prefix(err, "%s[%d]", position->topic, position->partition);
    }
    return true;
}

static bool start_stopped(struct inbox *inbox, bool only_for_checks, struct error *err) {
    inbox->has_checks_due = false;
    for (size_t i = 0; i < inbox->positions.count; i++) {
        const struct inbox_partition *partition = &inbox->partitions[i];
        bool is_wanted = partition->topic == NULL && (!only_for_checks || partition->check == CHECK_AT_NEXT_START);
        if (is_wanted && !start_partition(inbox, i, err)) {
            inbox_stop(inbox);
            return false;
        }
    }
    return true;
}

/* It also begins a new round of turns, for which it starts only the resting partitions. */
bool inbox_start(struct inbox *inbox, struct error *err) {
    for (size_t i = 0; i < inbox->positions.count; i++) {
        inbox->partitions[i].had_turn = false;
    }
    inbox->resting_count = 0;
    fetch_size_note_start(client_fetch_size(inbox->client), inbox->positions.count);
    inbox->review_at_ms = clock_steady_ms() + TURN_MS;
    return start_stopped(inbox, false, err);
}

/* Every reply tells each partition's end, even when it has no room for its records. Negative before the first. */
static int64_t known_end(const struct inbox *inbox, const struct position *position) {
    int64_t first = -1;
    int64_t end = -1;
    rd_kafka_get_watermark_offsets(client_handle(inbox->client), position->topic, position->partition, &first, &end);
    return end;
}

static bool is_any_waiting(const struct inbox *inbox) {
    for (size_t i = 0; i < inbox->positions.count; i++) {
        const struct position *position = &inbox->positions.items[i];
        if (!inbox->partitions[i].had_turn && known_end(inbox, position) > position->next_offset) {
            return true;
        }
    }
    return false;
}

static bool review_turns(struct inbox *inbox, struct error *err) {
    if (!is_any_waiting(inbox)) {
        return inbox_start(inbox, err);
    }
    for (size_t i = 0; i < inbox->positions.count; i++) {
        if (inbox->partitions[i].had_turn && inbox->partitions[i].topic != NULL) {
            stop_partition(inbox, i);
            inbox->resting_count++;
        }
    }
    inbox->review_at_ms = clock_steady_ms() + TURN_MS;
    return true;
}

/* A deadlocked library delivers nothing, just like an idle one. A call that needs its locks hangs instead, which the
 * watchdog sees. */
static void touch_library(struct inbox *inbox) {
    for (size_t i = 0; i < inbox->positions.count; i++) {
        known_end(inbox, &inbox->positions.items[i]);
    }
    inbox->touch_at_ms = clock_steady_ms() + TOUCH_EVERY_MS;
}

static bool await_one(struct inbox *inbox, int timeout_ms) {
    if (timeout_ms > 0 && !atomic_exchange(&inbox->is_woken, false)) {
        inbox->burst[0] = rd_kafka_consume_queue(inbox->queue, timeout_ms);
        inbox->burst_count = inbox->burst[0] != NULL;
        if (inbox->burst_count == 0) {
            atomic_store(&inbox->is_woken, false);
        }
    }
    return inbox->burst_count > 0;
}

/* The queue ran dry while some partitions rest: either the turn has only just passed, or the round is over. */
static enum inbox_result await_handover(struct inbox *inbox, int timeout_ms, struct error *err) {
    inbox->burst[0] = rd_kafka_consume_queue(inbox->queue, HANDOVER_MS);
    inbox->burst_count = inbox->burst[0] != NULL;
    if (inbox->burst_count > 0) {
        return INBOX_MESSAGE;
    }
    if (atomic_exchange(&inbox->is_woken, false)) {
        return INBOX_NOTHING;
    }
    bool was_false_alarm = is_any_waiting(inbox);
    if (!inbox_start(inbox, err)) {
        return INBOX_FAILED;
    }
    inbox->review_at_ms += was_false_alarm ? FALSE_ALARM_MS : 0;
    return await_one(inbox, timeout_ms) ? INBOX_MESSAGE : INBOX_NOTHING;
}

APART static enum inbox_result refill(struct inbox *inbox, int timeout_ms, struct error *err) {
    if (inbox->has_checks_due && !start_stopped(inbox, true, err)) {
        return INBOX_FAILED;
    }
    int64_t now_ms = clock_steady_ms();
    if (now_ms >= inbox->touch_at_ms) {
        touch_library(inbox);
    }
    bool is_backlog = inbox->burst_count == INBOX_BURST_SIZE;
    if (now_ms >= inbox->review_at_ms && (is_backlog || inbox->resting_count > 0) && !review_turns(inbox, err)) {
        return INBOX_FAILED;
    }
    take_burst(inbox);
    if (inbox->burst_count > 0) {
        return INBOX_MESSAGE;
    }
    if (inbox->resting_count > 0) {
        return await_handover(inbox, timeout_ms, err);
    }
    if (inbox->review_at_ms < now_ms + TURN_MS) {
        inbox->review_at_ms = now_ms + TURN_MS; /* The queue has room, so the library takes turns by itself. */
    }
    return await_one(inbox, timeout_ms) ? INBOX_MESSAGE : INBOX_NOTHING;
}

/* Messages come in long runs from one partition, so the search starts at the last one. */
static bool find_partition(struct inbox *inbox, const rd_kafka_message_t *message, size_t *index) {
    size_t count = message->rkt != NULL ? inbox->positions.count : 0;
    for (size_t tried = 0, i = inbox->last_index; tried < count; tried++, i = i + 1 < count ? i + 1 : 0) {
        if (inbox->positions.items[i].partition == message->partition && inbox->partitions[i].topic == message->rkt) {
            inbox->last_index = *index = i;
            return true;
        }
    }
    return false;
}

/* A record of our own epoch shows that the log up to it is the one that we read. After any other first answer, the
 * partition stays stopped for the rest of the burst, and is then started with the check. */
static bool may_deliver(struct inbox *inbox, size_t index, const rd_kafka_message_t *message) {
    struct inbox_partition *partition = &inbox->partitions[index];
    const struct position *position = &inbox->positions.items[index];
    bool is_record = message->err == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (!is_record && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        partition->check = CHECK_AT_NEXT_START; /* A complaint; only the check can say where a log forks. */
        return true;
    }
    if (partition->check != CHECK_AWAITS_ANSWER || (is_record && message->offset >= position->next_offset &&
                                                    rd_kafka_message_leader_epoch(message) == position->leader_epoch)) {
        partition->check = CHECK_NOT_NEEDED;
        return true;
    }
    stop_partition(inbox, index);
    partition->check = CHECK_AT_NEXT_START;
    inbox->has_checks_due = true;
    return false;
}

/* Another core has written the value. */
static void foresee(const rd_kafka_message_t *message) {
    foresee_reading(message->payload, 0, 1);
    foresee_reading(message->payload, message->len, 1);
}

enum inbox_result inbox_next(struct inbox *inbox, int timeout_ms, const rd_kafka_message_t **message, size_t *index,
                             struct error *err) {
    for (;; timeout_ms = 0) {
        enum inbox_result result =
            inbox->burst_next < inbox->burst_count ? INBOX_MESSAGE : refill(inbox, timeout_ms, err);
        if (result != INBOX_MESSAGE) {
            return result;
        }
        *message = inbox->burst[inbox->burst_next++];
        if (inbox->burst_next + FORESEEN_MESSAGES < inbox->burst_count) {
            foresee(inbox->burst[inbox->burst_next + FORESEEN_MESSAGES]);
        }
        if (find_partition(inbox, *message, index) && may_deliver(inbox, *index, *message)) {
            inbox->partitions[*index].had_turn |= (*message)->err == RD_KAFKA_RESP_ERR_NO_ERROR;
            return INBOX_MESSAGE;
        }
    }
}

void inbox_wake(struct inbox *inbox) {
    atomic_store(&inbox->is_woken, true);
    rd_kafka_queue_yield(inbox->queue);
}

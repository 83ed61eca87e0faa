#include "kafka/producer.h"

#include <stdlib.h>

#include "kafka/client.h"
#include "kafka/cluster.h"

enum {
    REPORT_WAIT_MS = 100
};

struct producer {
    struct client *client;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *reports;
    size_t partition_count;
    size_t sent_count;
    size_t delivered_count;
};

static bool count_partitions(const struct kafka_settings *settings, size_t *count, struct error *err) {
    struct positions partitions = {0};
    struct cluster *cluster = cluster_create(settings, err);
    bool ok = cluster != NULL && cluster_partitions(cluster, &partitions, err);
    *count = partitions.count;
    positions_release(&partitions);
    cluster_destroy(cluster);
    return ok && (*count > 0 || error_set(err, ERROR_UNAVAILABLE, "the topic has no partitions yet. Try again"));
}

struct producer *producer_create(const struct kafka_settings *settings, struct error *err) {
    size_t partition_count = 0;
    struct client *client =
        count_partitions(settings, &partition_count, err) ? client_create(settings, ROLE_PRODUCER, NULL, err) : NULL;
    if (client == NULL) {
        return NULL;
    }
    struct producer *producer = memory_allocate(1, sizeof *producer);
    producer->client = client;
    producer->partition_count = partition_count;
    producer->reports = rd_kafka_queue_get_main(client_handle(client));
    producer->topic = rd_kafka_topic_new(client_handle(client), settings->topics.items[0], NULL);
    if (producer->topic == NULL) {
        client_fail(client, rd_kafka_last_error(), "open the topic", err);
        producer_destroy(producer);
        return NULL;
    }
    return producer;
}

void producer_destroy(struct producer *producer) {
    if (producer == NULL) {
        return;
    }
    if (producer->topic != NULL) {
        rd_kafka_topic_destroy(producer->topic);
    }
    rd_kafka_queue_destroy(producer->reports);
    client_destroy(producer->client);
    free(producer);
}

static bool fail(const struct producer *producer, rd_kafka_resp_err_t code, struct error *err) {
    bool is_denied =
        code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED || code == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED;
    return error_set(err, is_denied ? ERROR_SETUP : ERROR_UNAVAILABLE, "cannot write to %s after %zu records: %s%s",
                     rd_kafka_topic_name(producer->topic), producer->delivered_count, rd_kafka_err2str(code),
                     is_denied ? ". Give this login the Write permission on the topic" : "");
}

static bool take_reports(struct producer *producer, int timeout_ms, struct error *err) {
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    rd_kafka_event_t *event = NULL;
    for (; code == RD_KAFKA_RESP_ERR_NO_ERROR && (event = rd_kafka_queue_poll(producer->reports, timeout_ms)) != NULL;
         timeout_ms = 0) {
        if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_DR) {
            code = rd_kafka_event_error(event);
            producer->delivered_count += code == RD_KAFKA_RESP_ERR_NO_ERROR ? rd_kafka_event_message_count(event) : 0;
        }
        rd_kafka_event_destroy(event);
    }
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || fail(producer, code, err);
}

bool producer_send(struct producer *producer, struct slice value, struct error *err) {
    int32_t partition = (int32_t)(producer->sent_count % producer->partition_count);
    while (rd_kafka_produce(producer->topic, partition, RD_KAFKA_MSG_F_COPY, (void *)value.bytes, value.length, NULL, 0,
                            NULL) != 0) {
        if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
            return fail(producer, rd_kafka_last_error(), err);
        }
        if (!take_reports(producer, REPORT_WAIT_MS, err)) {
            return false;
        }
    }
    producer->sent_count++;
    return take_reports(producer, 0, err);
}

bool producer_flush(struct producer *producer, struct error *err) {
    while (producer->delivered_count < producer->sent_count) {
        if (!take_reports(producer, REPORT_WAIT_MS, err)) {
            return false;
        }
    }
    return true;
}

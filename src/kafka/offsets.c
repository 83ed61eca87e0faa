/* The cluster's answers about offsets: where partitions begin and end, what a time stands for, where a group is. */
#include "kafka/cluster.h"
#include "kafka/request.h"

enum {
    REFRESH_TIMEOUT_MS = 1000
};

/* `moment` is a time, or the beginning or the end. A time after the last record leaves next_offset as it is. */
static rd_kafka_resp_err_t list_offsets(struct client *client, int64_t moment, struct positions *partitions) {
    rd_kafka_topic_partition_list_t *list = client_partition_list(partitions);
    for (int i = 0; i < list->cnt; i++) {
        list->elems[i].offset = moment;
    }
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client_handle(client), list, REQUEST_TIMEOUT_MS);
    for (size_t i = 0; i < partitions->count && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        struct position *position = &partitions->items[i];
        const rd_kafka_topic_partition_t *answer =
            rd_kafka_topic_partition_list_find(list, position->topic, position->partition);
        if (answer->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
            code = answer->err;
        } else if (answer->offset >= 0) {
            position->next_offset = answer->offset;
            position->leader_epoch = -1;
        } else if (moment < 0) {
            code = RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE;
        }
    }
    rd_kafka_topic_partition_list_destroy(list);
    return code;
}

static bool ask_offsets(struct cluster *cluster, int64_t moment, struct positions *partitions, struct error *err) {
    if (partitions->count == 0) {
        return true;
    }
    struct client *client = cluster_client(cluster);
    rd_kafka_resp_err_t code = list_offsets(client, moment, partitions);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR && code != RD_KAFKA_RESP_ERR__TIMED_OUT) {
        /* The cached leaders may be old, or lack a new partition. */
        if (!cluster_verify_topics(cluster, partitions, err) && err->kind != ERROR_DECISION) {
            return false;
        }
        for (size_t i = 0; i < partitions->count; i++) {
            if (i == 0 || strcmp(partitions->items[i].topic, partitions->items[i - 1].topic) != 0) {
                client_refresh_topic(client, partitions->items[i].topic, REFRESH_TIMEOUT_MS);
            }
        }
        code = list_offsets(client, moment, partitions);
    }
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || client_fail(client, code, "get the partitions' offsets", err);
}

bool cluster_first_offsets(struct cluster *cluster, struct positions *partitions, struct error *err) {
    return ask_offsets(cluster, RD_KAFKA_OFFSET_BEGINNING, partitions, err);
}

bool cluster_end_offsets(struct cluster *cluster, struct positions *partitions, struct error *err) {
    return ask_offsets(cluster, RD_KAFKA_OFFSET_END, partitions, err);
}

/* The end is asked first, so a record that arrives between the two questions is not passed over. */
bool cluster_offsets_at(struct cluster *cluster, int64_t time_ms, struct positions *partitions, struct error *err) {
    return cluster_end_offsets(cluster, partitions, err) &&
           ask_offsets(cluster, time_ms > 0 ? time_ms : 0, partitions, err);
}

static rd_kafka_resp_err_t read_group_offsets(rd_kafka_event_t *result, struct positions *partitions) {
    size_t count = 0;
    const rd_kafka_group_result_t **groups =
        rd_kafka_ListConsumerGroupOffsets_result_groups(rd_kafka_event_ListConsumerGroupOffsets_result(result), &count);
    if (count != 1) {
        return RD_KAFKA_RESP_ERR__PARTIAL;
    }
    rd_kafka_resp_err_t code = rd_kafka_error_code(rd_kafka_group_result_error(groups[0]));
    const rd_kafka_topic_partition_list_t *list = rd_kafka_group_result_partitions(groups[0]);
    for (size_t i = 0; i < partitions->count && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        struct position *position = &partitions->items[i];
        const rd_kafka_topic_partition_t *answer =
            list != NULL ? rd_kafka_topic_partition_list_find(list, position->topic, position->partition) : NULL;
        code = answer != NULL ? answer->err : RD_KAFKA_RESP_ERR__PARTIAL;
        position->next_offset = answer != NULL && answer->offset >= 0 ? answer->offset : -1;
        position->leader_epoch = -1;
    }
    return code;
}

bool cluster_group_offsets(struct cluster *cluster, const char *group, struct positions *partitions,
                           struct error *err) {
    static const char action[] = "get the group's offsets";
    if (partitions->count == 0) {
        return true;
    }
    struct request request;
    if (!request_begin_for_group(&request, cluster_settings(cluster), err)) {
        return false;
    }
    rd_kafka_error_destroy(rd_kafka_AdminOptions_set_require_stable_offsets(request.options, 1));
    rd_kafka_topic_partition_list_t *list = client_partition_list(partitions);
    rd_kafka_ListConsumerGroupOffsets_t *question = rd_kafka_ListConsumerGroupOffsets_new(group, list);
    rd_kafka_ListConsumerGroupOffsets(request.handle, &question, 1, request.options, request.queue);
    rd_kafka_ListConsumerGroupOffsets_destroy(question);
    rd_kafka_topic_partition_list_destroy(list);
    rd_kafka_event_t *answer = request_finish(&request, action, err);
    bool ok = answer != NULL && request_check(&request, read_group_offsets(answer, partitions), action, err);
    request_end_for_group(&request, answer);
    return ok;
}

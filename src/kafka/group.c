/* The cluster's answer about a group: which partitions its members have been given. */
#include "kafka/cluster.h"
#include "kafka/request.h"

static void drop_assigned(const rd_kafka_ConsumerGroupDescription_t *group, struct positions *partitions) {
    for (size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(group); i++) {
        const rd_kafka_MemberAssignment_t *assignment =
            rd_kafka_MemberDescription_assignment(rd_kafka_ConsumerGroupDescription_member(group, i));
        const rd_kafka_topic_partition_list_t *list = rd_kafka_MemberAssignment_partitions(assignment);
        for (int j = 0; list != NULL && j < list->cnt; j++) {
            const struct position *found = positions_find(partitions, list->elems[j].topic, list->elems[j].partition);
            if (found != NULL) {
                positions_remove(partitions, found);
            }
        }
    }
}

static rd_kafka_resp_err_t read_members(rd_kafka_event_t *answer, struct positions *partitions, bool *is_settled) {
    size_t count = 0;
    const rd_kafka_ConsumerGroupDescription_t **groups =
        rd_kafka_DescribeConsumerGroups_result_groups(rd_kafka_event_DescribeConsumerGroups_result(answer), &count);
    rd_kafka_resp_err_t code = count == 1 ? rd_kafka_error_code(rd_kafka_ConsumerGroupDescription_error(groups[0]))
                                          : RD_KAFKA_RESP_ERR__PARTIAL;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        *is_settled = rd_kafka_ConsumerGroupDescription_state(groups[0]) == RD_KAFKA_CONSUMER_GROUP_STATE_STABLE;
        drop_assigned(groups[0], partitions);
    }
    return code;
}

bool cluster_drop_assigned(struct cluster *cluster, const char *group, struct positions *partitions, bool *is_settled,
                           struct error *err) {
    static const char action[] = "get the group's members";
    *is_settled = false;
    struct request request;
    if (!request_begin_for_group(&request, cluster_settings(cluster), err)) {
        return false;
    }
    rd_kafka_DescribeConsumerGroups(request.handle, &group, 1, request.options, request.queue);
    rd_kafka_event_t *answer = request_finish(&request, action, err);
    bool ok = answer != NULL && request_check(&request, read_members(answer, partitions, is_settled), action, err);
    request_end_for_group(&request, answer);
    return ok;
}

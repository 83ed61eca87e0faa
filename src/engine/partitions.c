#include "engine/partitions.h"

#include <inttypes.h>

#include "store/jobs.h"

enum {
    MOST_LOGGED = 16
};

static bool resolve_group(struct cluster *cluster, const char *group, struct positions *partitions, struct error *err) {
    struct positions first = {0};
    positions_copy(&first, partitions);
    bool is_done =
        cluster_group_offsets(cluster, group, partitions, err) && cluster_first_offsets(cluster, &first, err);
    for (size_t i = 0; is_done && i < partitions->count; i++) {
        if (partitions->items[i].next_offset < 0) {
            log_warn("group %s has no offset for %s[%d], so that starts at its beginning", group, first.items[i].topic,
                     first.items[i].partition);
            partitions->items[i] = first.items[i];
        }
    }
    positions_release(&first);
    return is_done;
}

bool partitions_resolve_start(struct cluster *cluster, const struct kafka_settings *settings,
                              struct positions *partitions, struct error *err) {
    switch (settings->start) {
    case START_EARLIEST:
        break;
    case START_LATEST:
        return cluster_end_offsets(cluster, partitions, err);
    case START_GROUP:
        return resolve_group(cluster, settings->group, partitions, err);
    case START_TIMESTAMP:
        return cluster_offsets_at(cluster, settings->start_ms, partitions, err);
    }
    return cluster_first_offsets(cluster, partitions, err);
}

/* The group gives no topic ids, and the ids are what tells a re-created topic. */
static bool fill_topic_ids(struct cluster *cluster, struct positions *partitions, struct error *err) {
    struct positions all = {0};
    bool is_done = cluster_partitions(cluster, &all, err);
    for (size_t i = 0; is_done && i < partitions->count; i++) {
        struct position *partition = &partitions->items[i];
        const struct position *known = positions_find(&all, partition->topic, partition->partition);
        if (known != NULL) {
            *partition = *known;
        } else {
            is_done = error_set(err, ERROR_UNAVAILABLE, "the brokers do not list %s[%d] yet", partition->topic,
                                partition->partition);
        }
    }
    positions_release(&all);
    return is_done;
}

/* To a store that has forgotten the job every partition looks new, and reading it from its beginning would double it.
 */
static bool require_known_job(struct store *store, struct error *err) {
    bool is_known = false;
    return jobs_is_known(store, &is_known, err) &&
           (is_known ||
            error_set(err, ERROR_DECISION,
                      "the checkpoint store no longer knows job \"%s\": another name has taken its offsets with "
                      "--continue-from, or the store was emptied, or restored to before the job's first run. A new "
                      "start would be a first run, so choose its offsets with `lockstep offsets set`.",
                      store->job_name));
}

bool partitions_add_new(struct cluster *cluster, struct store *store, const struct positions *wanted,
                        struct error *err) {
    struct positions stored = {0};
    struct positions added = {0};
    bool is_done = store_read_offsets(store, &stored, err);
    for (size_t i = 0; is_done && i < wanted->count; i++) {
        if (positions_find(&stored, wanted->items[i].topic, wanted->items[i].partition) == NULL) {
            positions_append(&added, &wanted->items[i]);
        }
    }
    if (added.count > 0) {
        is_done = require_known_job(store, err) && fill_topic_ids(cluster, &added, err) &&
                  cluster_first_offsets(cluster, &added, err) && store_add_offsets(store, &added, err);
    }
    positions_release(&stored);
    positions_release(&added);
    return is_done;
}

void partitions_log(int writer, struct term_id term, const struct positions *owned) {
    struct buffer list = {0};
    for (size_t i = 0; i < owned->count && i < MOST_LOGGED; i++) {
        buffer_format(&list, "%s%s[%d] from %" PRId64, i > 0 ? ", " : "", owned->items[i].topic,
                      owned->items[i].partition, owned->items[i].next_offset);
    }
    if (owned->count > MOST_LOGGED) {
        buffer_format(&list, " and %zu more", owned->count - MOST_LOGGED);
    }
    log_info("writer %d, in term %s, owns %s", writer, term.text, buffer_text(&list));
    buffer_release(&list);
}

#include "engine/sources.h"

#include <stdlib.h>

#include "base/pattern.h"
#include "base/text.h"
#include "state/states.h"
#include "store/state_backing.h"

static const struct source_options *source_of(const struct step *step) {
    return step->kind == STEP_SCAN ? &step->scan.source->source : NULL;
}

static bool reads_topic(const struct source_options *source, const char *topic) {
    if (source->topic_pattern == NULL) {
        return text_is_among(slice_of(topic), source->topics.items, source->topics.count);
    }
    struct error ignored; /* The script would not have loaded. */
    struct pattern *pattern = pattern_create(source->topic_pattern, &ignored);
    bool is_read = pattern != NULL && pattern_fit(pattern, topic) == FIT_WHOLE;
    pattern_destroy(pattern);
    return is_read;
}

static void select_partitions(const struct source_options *source, const struct positions *all, struct positions *own) {
    own->count = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (reads_topic(source, all->items[i].topic)) {
            positions_append(own, &all->items[i]);
        }
    }
}

static void take_offsets(const struct source_position *place, struct positions *own) {
    for (struct position *at = own->items; at < own->items + own->count; at++) {
        at->next_offset = -1;
        for (size_t i = 0; i < place->offset_count; i++) {
            at->next_offset = place->offsets[i].partition == at->partition ? place->offsets[i].offset : at->next_offset;
        }
    }
}

/* A partition for which it has no offset gets -1. */
static bool resolve(struct cluster *cluster, const char *group, const struct source_position *place,
                    struct positions *own, struct error *err) {
    switch (place->kind) {
    case POSITION_EARLIEST:
        return cluster_first_offsets(cluster, own, err);
    case POSITION_LATEST:
        return cluster_end_offsets(cluster, own, err);
    case POSITION_GROUP:
        return cluster_group_offsets(cluster, group, own, err);
    case POSITION_TIMESTAMP:
        return cluster_offsets_at(cluster, place->time_ms, own, err);
    case POSITION_OFFSETS:
    case POSITION_NONE:
        break;
    }
    take_offsets(place, own);
    return true;
}

static const char *group_of(const struct job *job, const struct source_options *source) {
    return source->group != NULL ? source->group : job->kafka.group;
}

static bool refuse_missing_start(const struct job *job, const struct source_options *source, const struct position *at,
                                 struct error *err) {
    if (source->start.kind == POSITION_OFFSETS) {
        return error_set(err, ERROR_SETUP, "'scan.startup.specific-offsets' has no offset for %s[%d]. Add one.",
                         at->topic, at->partition);
    }
    return error_set(err, ERROR_SETUP,
                     "the script starts from the offsets of group %s, which has none for %s[%d]. Set "
                     "'properties.group.id' to the former consumer's group, or 'scan.startup.mode' to "
                     "'earliest-offset' or 'latest-offset'.",
                     group_of(job, source), at->topic, at->partition);
}

static bool resolve_start(struct cluster *cluster, const struct job *job, const struct source_options *source,
                          struct positions *own, struct error *err) {
    bool is_done = resolve(cluster, group_of(job, source), &source->start, own, err);
    for (struct position *at = own->items; is_done && at < own->items + own->count; at++) {
        struct source_position fallback = {.kind = source->start.fallback};
        if (at->next_offset < 0) {
            is_done = resolve(cluster, NULL, &fallback, &(struct positions){at, 1, 1, false}, err) &&
                      (at->next_offset >= 0 || refuse_missing_start(job, source, at, err));
            log_write(is_done ? LOG_WARN : LOG_DEBUG, "%s[%d] has no offset to start from, so it starts at its %s",
                      at->topic, at->partition, fallback.kind == POSITION_LATEST ? "end" : "beginning");
        }
    }
    return is_done;
}

bool sources_resolve_start(struct cluster *cluster, const struct job *job, struct positions *partitions,
                           struct error *err) {
    INVARIANT(job->plan != NULL);
    struct positions own = {0};
    bool is_done = true;
    for (size_t s = 0; is_done && s < job->plan->step_count; s++) {
        const struct source_options *source = source_of(job->plan->steps[s]);
        if (source == NULL) {
            continue;
        }
        select_partitions(source, partitions, &own);
        is_done = own.count == 0 || resolve_start(cluster, job, source, &own, err);
        for (size_t i = 0; is_done && i < own.count; i++) {
            *positions_find(partitions, own.items[i].topic, own.items[i].partition) = own.items[i];
        }
    }
    positions_release(&own);
    return is_done;
}

static bool is_named(const struct plan *plan, const char *topic) {
    for (size_t s = 0; s < plan->step_count; s++) {
        const struct source_options *source = source_of(plan->steps[s]);
        if (source != NULL && source->topic_pattern == NULL && reads_topic(source, topic)) {
            return true;
        }
    }
    return false;
}

/* A topic that comes to match a pattern is no new source: all its records are owed. */
bool sources_resolve_added(struct cluster *cluster, const struct job *job, const struct positions *partitions,
                           const struct positions *stored, struct positions *added, struct error *err) {
    for (size_t i = 0; job->plan != NULL && i < partitions->count; i++) {
        const struct position *at = &partitions->items[i];
        if (positions_find(stored, at->topic, 0) == NULL && is_named(job->plan, at->topic)) {
            positions_append(added, at);
        }
    }
    return added->count == 0 || sources_resolve_start(cluster, job, added, err);
}

const char *sources_topic_behind(const struct plan *plan, const struct step *step, const struct positions *partitions) {
    const char *topic = NULL;
    bool *is_behind = memory_allocate(plan->step_count, sizeof *is_behind);
    is_behind[step->number] = true;
    for (size_t s = step->number + 1; topic == NULL && s-- > 0;) {
        const struct step *earlier = plan->steps[s];
        for (size_t i = 0; is_behind[s] && i < earlier->input_count; i++) {
            is_behind[earlier->inputs[i]->number] = true;
        }
        for (size_t i = 0; is_behind[s] && source_of(earlier) != NULL && i < partitions->count; i++) {
            topic = reads_topic(source_of(earlier), partitions->items[i].topic) ? partitions->items[i].topic : topic;
        }
    }
    free(is_behind);
    return topic;
}

bool sources_reach_sink(const struct job *job, const struct position *partition, size_t sink) {
    struct position copy = *partition;
    return job->plan == NULL ||
           sources_topic_behind(job->plan, job->plan->sinks[sink], &(struct positions){&copy, 1, 1, false}) != NULL;
}

bool sources_find_empty_group(struct cluster *cluster, const struct job *job, const struct positions *partitions,
                              size_t sink, const char **group, struct error *err) {
    struct positions own = {0};
    bool is_done = true;
    for (size_t s = 0; is_done && *group == NULL && s < job->plan->step_count; s++) {
        const struct source_options *source = source_of(job->plan->steps[s]);
        if (source == NULL || source->start.kind != POSITION_GROUP || source->start.is_fallback_given) {
            continue;
        }
        select_partitions(source, partitions, &own);
        if (sources_topic_behind(job->plan, job->plan->sinks[sink], &own) == NULL) {
            continue;
        }
        is_done = cluster_group_offsets(cluster, group_of(job, source), &own, err);
        *group = group_of(job, source);
        for (size_t i = 0; i < own.count; i++) {
            *group = own.items[i].next_offset < 0 ? *group : NULL;
        }
    }
    positions_release(&own);
    return is_done;
}

bool sources_are_bounded(const struct job *job) {
    for (size_t s = 0; job->plan != NULL && s < job->plan->step_count; s++) {
        const struct source_options *source = source_of(job->plan->steps[s]);
        if (source != NULL && source->end.kind == POSITION_NONE) {
            return false;
        }
    }
    return job->plan != NULL;
}

/* A group with no offset for a partition ends it at once. One that a list of offsets leaves out has no end. */
bool sources_resolve_bounds(struct cluster *cluster, const struct job *job, const struct positions *partitions,
                            struct positions *bounds, struct error *err) {
    struct positions own = {0};
    bool is_done = true;
    bounds->count = 0;
    for (size_t s = 0; is_done && job->plan != NULL && s < job->plan->step_count; s++) {
        const struct source_options *source = source_of(job->plan->steps[s]);
        if (source == NULL || source->end.kind == POSITION_NONE) {
            continue;
        }
        select_partitions(source, partitions, &own);
        is_done = own.count == 0 || resolve(cluster, group_of(job, source), &source->end, &own, err);
        for (size_t i = 0; is_done && i < own.count; i++) {
            struct position *at = &own.items[i];
            is_done = at->next_offset >= 0 || source->end.kind == POSITION_GROUP ||
                      error_set(err, ERROR_SETUP, "'scan.bounded.specific-offsets' has no offset for %s[%d]. Add one.",
                                at->topic, at->partition);
            at->next_offset = MAX(at->next_offset, 0);
            if (positions_find(bounds, at->topic, at->partition) == NULL) {
                positions_append(bounds, at);
            }
        }
    }
    positions_release(&own);
    return is_done;
}

static bool has_watermark(const struct step *step) {
    return step->kind == STEP_SCAN && step->scan.watermark != NULL;
}

static size_t root_of(const size_t *groups, size_t step) {
    while (groups[step] != step) {
        step = groups[step];
    }
    return step;
}

/* Steps are in one group if event time passes from one to the other. A plain join has no use for it. */
static size_t *find_groups(const struct plan *plan) {
    size_t *groups = memory_allocate(plan->step_count, sizeof *groups);
    for (size_t s = 0; s < plan->step_count; s++) {
        const struct step *step = plan->steps[s];
        groups[s] = s;
        for (size_t i = 0; i < step->input_count && (step->kind != STEP_JOIN || step->join.time != JOIN_ALWAYS); i++) {
            groups[root_of(groups, step->inputs[i]->number)] = s;
        }
    }
    return groups;
}

struct watermarks *sources_create_watermarks(const struct plan *plan, const struct positions *partitions) {
    struct watermarks *watermarks = watermarks_create(plan->step_count, partitions);
    size_t *groups = find_groups(plan);
    for (size_t s = 0; s < plan->step_count; s++) {
        if (!has_watermark(plan->steps[s])) {
            continue;
        }
        watermarks_add_scan(watermarks, s, plan->steps[s]->meaning, root_of(groups, s));
        for (size_t i = 0; i < partitions->count; i++) {
            if (reads_topic(source_of(plan->steps[s]), partitions->items[i].topic)) {
                watermarks_add_partition(watermarks, s, i);
            }
        }
    }
    free(groups);
    return watermarks;
}

int64_t sources_idle_ms(const struct job *job, const char *topic) {
    int64_t longest_ms = 0;
    for (size_t s = 0; s < job->plan->step_count; s++) {
        const struct source_options *source = source_of(job->plan->steps[s]);
        if (has_watermark(job->plan->steps[s]) && reads_topic(source, topic)) {
            longest_ms =
                MAX(longest_ms, source->idle_timeout_ms > 0 ? source->idle_timeout_ms : job->state.idle_after_ms);
        }
    }
    return longest_ms;
}

bool stored_event_times(struct store *store, const struct plan *plan, int64_t *by_step_number, struct error *err) {
    struct stored_states live = {0};
    struct positions none = {0};
    struct backing *backing = state_list_read(store, STATES_LIVE, &live, err)
                                  ? state_backing_open(store, &live, (struct reconnection){0}, err)
                                  : NULL;
    struct states *states = states_create(backing, SIZE_MAX, (struct journal_limits){0});
    struct watermarks *watermarks = sources_create_watermarks(plan, &none);
    bool is_read = backing != NULL && watermarks_load(watermarks, states_open(states, CLOCK_MEANING), err);
    for (size_t s = 0; is_read && s < plan->step_count; s++) {
        if (has_watermark(plan->steps[s])) {
            by_step_number[s] = watermarks_are_drained(watermarks) ? INT64_MAX : watermarks_of(watermarks, s);
        }
    }
    watermarks_destroy(watermarks);
    states_destroy(states);
    state_backing_close(backing);
    stored_states_release(&live);
    return is_read;
}

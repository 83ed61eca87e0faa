#include "engine/feeds.h"

#include <inttypes.h>

static bool reads_topic(const struct sink_settings *sink, const char *topic) {
    for (size_t i = 0; i < sink->topics.count; i++) {
        if (strcmp(sink->topics.items[i], topic) == 0) {
            return true;
        }
    }
    return sink->topics.count == 0;
}

/* Where the table is not known, the statement or the pattern stands for it. */
static const char *name_table(struct arena *arena, const struct sink_settings *sink, const struct table *table,
                              const struct url *url) {
    const char *database = sink->database != NULL ? sink->database : url->database;
    if (table != NULL) {
        return arena_format(arena, "%s.%s", table->database, table->name);
    }
    if (sink->table != NULL) {
        return arena_format(arena, "%s.%s", database, sink->table);
    }
    return arena_format(arena, "%s (statement %016" PRIx64 ")", database, slice_hash(slice_of(sink->sql)));
}

bool feeds_list(struct feeds *feeds, const struct job *job, const struct pipeline *pipeline,
                const struct sink_site *sites, const struct positions *partitions, struct error *err) {
    struct rows server = {0};
    bool is_done = true;
    for (size_t s = 0; is_done && s < job->sink_count; s++) {
        const struct sink_site *site = &sites[s];
        const char *table = name_table(&feeds->arena, &job->sinks[s], pipeline_sink_table(pipeline, s), site->url);
        is_done = connection_query(site->connection, &server, err, "SELECT CONCAT(@@hostname, ':', @@port)");
        for (size_t p = 0; is_done && p < partitions->count; p++) {
            const struct position *at = &partitions->items[p];
            if (at->partition == 0 && reads_topic(&job->sinks[s], at->topic)) {
                feeds_add(feeds,
                          &(struct feed){at->topic, at->topic_id, site->url->address, rows_text(&server, 0, 0), table});
            }
        }
    }
    rows_release(&server);
    return is_done;
}

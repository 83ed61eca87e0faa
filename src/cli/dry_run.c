#include "cli/dry_run.h"

#include <stdlib.h>

struct session {
    const struct server_settings *settings;
    struct url *url;
    struct connection *connection;
    struct error failure;
};

struct dry_run {
    const struct job *job;
    struct pipeline *pipeline;
    struct batch *batch;
    struct session *sessions;
    size_t session_count;
};

struct dry_run *dry_run_create(const struct job *job, struct error *err) {
    struct pipeline *pipeline = pipeline_create(job, err);
    if (pipeline == NULL) {
        return NULL;
    }
    struct dry_run *run = memory_allocate(1, sizeof *run);
    *run = (struct dry_run){job, pipeline, batch_create(), memory_allocate(job->sink_count, sizeof *run->sessions), 0};
    return run;
}

void dry_run_destroy(struct dry_run *run) {
    if (run == NULL) {
        return;
    }
    batch_destroy(run->batch);
    pipeline_close(run->pipeline);
    pipeline_destroy(run->pipeline);
    for (size_t i = 0; i < run->session_count; i++) {
        connection_close(run->sessions[i].connection);
        url_destroy(run->sessions[i].url);
    }
    free(run->sessions);
    free(run);
}

static bool same_server(const struct server_settings *one, const struct server_settings *other) {
    return slice_equal(slice_of(one->url), slice_of(other->url)) &&
           slice_equal(slice_of(one->user), slice_of(other->user)) &&
           slice_equal(slice_of(one->password), slice_of(other->password));
}

bool dry_run_connect(struct dry_run *run, size_t sink, struct sink_site *site, struct error *err) {
    const struct server_settings *settings = &run->job->sinks[sink].server;
    struct session *session = run->sessions;
    while (session->settings != NULL && !same_server(session->settings, settings)) {
        session++;
    }
    if (session->settings == NULL) {
        run->session_count++;
        session->settings = settings;
        session->url = url_parse(settings, &session->failure);
        if (session->url != NULL) {
            session->connection =
                connection_open(session->url, (struct connection_options){.allow_read_only = true}, &session->failure);
        }
    }
    *site = (struct sink_site){session->connection, session->url};
    if (session->connection == NULL) {
        *err = session->failure;
    }
    return session->connection != NULL;
}

bool dry_run_open_sink(struct dry_run *run, size_t sink, struct pipeline_options options, struct error *err) {
    struct sink_site site;
    options.is_read_only = true;
    return dry_run_connect(run, sink, &site, err) && pipeline_open_sink(run->pipeline, sink, site, options, err);
}

const struct batch *dry_run_record(struct dry_run *run, const struct record *record, struct error *err) {
    batch_reset(run->batch);
    return pipeline_add(run->pipeline, run->batch, record, err) ? run->batch : NULL;
}

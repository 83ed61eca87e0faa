#include "monitor/http.h"

#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "monitor/http_library.h"
#include "monitor/page.css.h"
#include "monitor/page.html.h"
#include "monitor/page.js.h"
#include "monitor/report.h"

enum {
    MOST_CLIENTS = 256, /* Further ones wait in the kernel's queue. */
    CLIENT_MEMORY_BYTES = 16384,
    CLIENT_IDLE_LIMIT_S = 10,
    LOOK_EVERY_MS = 100,
};

static struct http_library library; /* Set before the one server starts. */

struct http_server {
    const struct job *job;
    struct monitor *monitor;
    const struct query_figures *figures;
    struct MHD_Daemon *daemon;
    pthread_t thread;
    atomic_bool is_stopping;
    struct trend trend; /* The thread's own. */
};

static const char plain_text[] = "text/plain; charset=utf-8";

static void write_health(struct buffer *out, const struct report *report) {
    (void)report;
    buffer_append_text(out, "ok\n");
}

static void write_readiness(struct buffer *out, const struct report *report) {
    const char *reason = report->snapshot.waiting_for;
    buffer_format(out, "%s%s%s\n", report_state(report), reason[0] != '\0' ? ": " : "", reason);
}

/* Each has a file or a writer. */
static const struct route {
    const char *path;
    const char *type;
    const char *file;
    void (*write)(struct buffer *out, const struct report *report);
} routes[] = {
    {"/", "text/html; charset=utf-8", page_html, NULL},
    {"/page.css", "text/css; charset=utf-8", page_css, NULL},
    {"/page.js", "text/javascript; charset=utf-8", page_js, NULL},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", NULL, report_write_metrics},
    {"/status", "application/json", NULL, report_write_status},
    {"/trend", "application/json", NULL, report_write_trend},
    {"/healthz", plain_text, NULL, write_health},
    {"/readyz", plain_text, NULL, write_readiness},
};

static enum MHD_Result respond(struct MHD_Connection *client, unsigned code, const char *type, struct slice body) {
    struct MHD_Response *response =
        library.create_response_from_buffer(body.length, (void *)body.bytes, MHD_RESPMEM_MUST_COPY);
    if (response == NULL) {
        return MHD_NO;
    }
    library.add_response_header(response, "Content-Type", type);
    library.add_response_header(response, "Allow", "GET, HEAD");
    library.add_response_header(response, "Cache-Control", "no-store");
    library.add_response_header(response, "X-Content-Type-Options", "nosniff");
    library.add_response_header(response, "Content-Security-Policy",
                                "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                                "img-src data:; base-uri 'none'; form-action 'none'");
    enum MHD_Result result = library.queue_response(client, code, response);
    library.destroy_response(response);
    return result;
}

static enum MHD_Result follow(const struct http_server *server, const struct route *route,
                              struct MHD_Connection *client) {
    if (route->file != NULL) {
        return respond(client, MHD_HTTP_OK, route->type, slice_of(route->file));
    }
    struct report report = {
        .job = server->job, .trend = &server->trend, .figures = server->figures, .now_ms = clock_wall_ms()};
    monitor_read(server->monitor, &report.snapshot);
    struct buffer body = {0};
    route->write(&body, &report);
    bool is_unready = route->write == write_readiness && report.snapshot.phase != PHASE_RUNNING;
    enum MHD_Result result =
        respond(client, is_unready ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK, route->type, buffer_slice(&body));
    buffer_release(&body);
    monitor_snapshot_release(&report.snapshot);
    return result;
}

/* It answers as soon as the headers are in, so no body is ever read, and the library then closes the connection. */
static enum MHD_Result answer(void *context, struct MHD_Connection *client, const char *path, const char *method,
                              const char *version, const char *upload, size_t *upload_bytes, void **request) {
    (void)version, (void)upload, (void)upload_bytes, (void)request;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        return respond(client, MHD_HTTP_METHOD_NOT_ALLOWED, plain_text, SLICE("Everything here is read-only.\n"));
    }
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (strcmp(path, routes[i].path) == 0) {
            return follow(context, &routes[i], client);
        }
    }
    return respond(client, MHD_HTTP_NOT_FOUND, plain_text, SLICE("Try /, /status, /metrics, /healthz or /readyz.\n"));
}

static void *serve(void *context) {
    struct http_server *server = context;
    while (!atomic_load(&server->is_stopping)) {
        trend_follow(&server->trend, server->monitor);
        if (library.run_wait(server->daemon, LOOK_EVERY_MS) != MHD_YES) {
            clock_sleep_ms(LOOK_EVERY_MS);
        }
    }
    return NULL;
}

/* Gives the socket, or -1. */
static int listen_at(const struct job *job, struct error *err) {
    char port[NI_MAXSERV];
    snprintf(port, sizeof port, "%lld", (long long)job->http_port);
    struct addrinfo *found = NULL;
    int code = getaddrinfo(job->http_host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0 || found == NULL) {
        error_fill(err, ERROR_SETUP, "http: cannot find %s: %s. Use an address of this machine", job->http_host,
                   gai_strerror(code));
        return -1;
    }
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *other = found; other != NULL && chosen->ai_family != AF_INET; other = other->ai_next) {
        chosen = other->ai_family == AF_INET ? other : chosen;
    }
    int listener = socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, chosen->ai_addr, chosen->ai_addrlen) != 0 || listen(listener, SOMAXCONN) != 0) {
        error_fill(err, ERROR_SETUP,
                   "http: cannot listen on port %s of %s: %s. Give each worker a free port of its own, as with "
                   "http: ${HTTP_PORT}",
                   port, job->http_host, strerror(errno));
        if (listener >= 0) {
            close(listener);
        }
        listener = -1;
    }
    freeaddrinfo(found);
    return listener;
}

static void announce(const struct job *job, int listener) {
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    char port[NI_MAXSERV] = "?";
    if (getsockname(listener, (struct sockaddr *)&address, &length) == 0) {
        getnameinfo((struct sockaddr *)&address, length, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    }
    bool needs_brackets = strchr(job->http_host, ':') != NULL;
    log_info("the status page is at http://%s%s%s:%s/", needs_brackets ? "[" : "", job->http_host,
             needs_brackets ? "]" : "", port);
}

struct http_server *http_start(const struct job *job, struct monitor *monitor, const struct query_figures *figures,
                               struct error *err) {
    int listener = http_library_load(&library, err) ? listen_at(job, err) : -1;
    if (listener < 0) {
        return NULL;
    }
    struct http_server *server = memory_allocate(1, sizeof *server);
    server->job = job;
    server->monitor = monitor;
    server->figures = figures;
    trend_begin(&server->trend, job);
    server->daemon = library.start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET,
                                          listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CLIENTS,
                                          MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CLIENT_MEMORY_BYTES,
                                          MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)CLIENT_IDLE_LIMIT_S, MHD_OPTION_END);
    if (server->daemon == NULL || pthread_create(&server->thread, NULL, serve, server) != 0) {
        error_fill(err, ERROR_INTERNAL, "http: cannot start the server: %s", strerror(errno));
        if (server->daemon != NULL) {
            library.stop_daemon(server->daemon);
        }
        free(server);
        return NULL;
    }
    announce(job, listener);
    return server;
}

void http_stop(struct http_server *server) {
    if (server == NULL) {
        return;
    }
    atomic_store(&server->is_stopping, true);
    pthread_join(server->thread, NULL);
    library.stop_daemon(server->daemon);
    free(server);
}

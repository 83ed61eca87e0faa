#include "kafka/client.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    REFUSAL_LASTS_MS = 3000,
    FAULT_LASTS_MS = 60000,
    DESTROY_WAIT_S = 1,
    SYSLOG_WARNING = 4
};

/* A connection failure that waiting will not mend, known by the library's words for it. */
struct refusal {
    const char *sign;
    int sightings; /* How often it must be seen with no answer between: an outage can look like this once. */
    const char *fix;
};

static const char fix_login[] = "Check sasl.mechanism, sasl.username and sasl.password in the Kafka properties";
static const char fix_trust[] =
    "Set ssl.ca.location to the authority that signed the brokers' certificates, and use a host name that they carry";
static const char fix_identity[] = "Set ssl.certificate.location and ssl.key.location to a pair that the brokers trust";
static const char fix_protocol[] = "Set security.protocol to what this port expects: plaintext, ssl, sasl_plaintext or "
                                   "sasl_ssl";
static const char fix_token[] = "Check the sasl.oauthbearer properties";

static const struct refusal refusals[] = {
    {"OAUTHBEARER authentication failed", 1, fix_token},
    {"invalid_token", 1, fix_token},
    {"Failed to acquire SASL OAUTHBEARER token", 2, fix_token},
    {"Authentication failed", 1, fix_login},
    {"Unsupported SASL mechanism", 1, fix_login},
    {"Request not valid in current SASL state", 1, fix_protocol},
    {"certificate verify failed", 1, fix_trust},
    {"alert bad certificate", 1, fix_identity},
    {"alert certificate", 1, fix_identity},
    {"alert unknown ca", 1, fix_identity},
    {"alert handshake failure", 1, fix_identity},
    {"Invalid response size 3525", 1, fix_protocol}, /* A TLS alert, read as a length. */
    {"wrong version number", 1, fix_protocol},
    {"broker might require SASL authentication", 4, fix_protocol},
};

struct client {
    rd_kafka_t *handle;
    struct arena arena; /* Its own copies, since it may outlive the settings. */
    const char *brokers;
    struct slice *secrets;
    size_t secret_count;

    pthread_mutex_t mutex; /* Guards all below. */
    char fault[400];
    int64_t fault_ms;
    int64_t all_down_ms;
    int sightings[COUNT_OF(refusals)];
    const struct refusal *refusal;
    char refusal_text[400];
    int64_t refusal_ms;
};

static size_t secret_length_at(const struct client *client, struct slice text) {
    for (size_t i = 0; i < client->secret_count; i++) {
        if (slice_starts_with(text, client->secrets[i])) {
            return client->secrets[i].length;
        }
    }
    return 0;
}

/* Appends the library's text without secrets, and without the timing at its end, which would make each repeat differ.
 */
static void append_clean(const struct client *client, struct buffer *out, const char *text) {
    const char *timing = strstr(text, " (after ");
    struct slice rest = {text, timing != NULL ? (size_t)(timing - text) : strlen(text)};
    while (rest.length > 0) {
        size_t hidden = secret_length_at(client, rest);
        buffer_append(out, hidden > 0 ? SLICE("***") : (struct slice){rest.bytes, 1});
        rest = slice_from(rest, hidden > 0 ? hidden : 1);
    }
}

/* Returns whether the fault is a refusal, which whoever waits will report. */
static bool note_fault(struct client *client, const char *text, struct slice clean) {
    bool is_refusal = false;
    pthread_mutex_lock(&client->mutex);
    text_copy(client->fault, sizeof client->fault, clean);
    client->fault_ms = clock_steady_ms();
    for (size_t i = 0; i < COUNT_OF(refusals) && !is_refusal; i++) {
        if (strstr(text, refusals[i].sign) != NULL && ++client->sightings[i] >= refusals[i].sightings) {
            client->sightings[i] = refusals[i].sightings;
            client->refusal = &refusals[i];
            client->refusal_ms = client->fault_ms;
            text_copy(client->refusal_text, sizeof client->refusal_text, clean);
            is_refusal = true;
        }
    }
    pthread_mutex_unlock(&client->mutex);
    return is_refusal;
}

static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text) {
    struct client *client = rd_kafka_opaque(handle);
    struct buffer clean = {0};
    append_clean(client, &clean, text);
    bool is_refusal = strcmp(facility, "FAIL") == 0 && note_fault(client, text, buffer_slice(&clean));
    if (level <= SYSLOG_WARNING && !is_refusal && strcmp(facility, "CONFWARN") != 0) {
        log_rarely(LOG_WARN, "Kafka: %s", buffer_text(&clean));
    } else {
        log_debug("Kafka: %s: %s", facility, buffer_text(&clean));
    }
    buffer_release(&clean);
}

static void on_error(rd_kafka_t *handle, int code, const char *text, void *context) {
    (void)handle;
    struct client *client = context;
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        pthread_mutex_lock(&client->mutex);
        client->all_down_ms = clock_steady_ms();
        pthread_mutex_unlock(&client->mutex);
    } else if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION) {
        struct buffer clean = {0};
        append_clean(client, &clean, text);
        note_fault(client, text, buffer_slice(&clean));
        buffer_release(&clean);
    }
}

static void copy_settings(struct client *client, const struct kafka_settings *settings) {
    client->brokers = arena_copy_text(&client->arena, settings->brokers);
    client->secrets = arena_zeroed(&client->arena, settings->properties.count + 1, sizeof *client->secrets);
    for (size_t i = 0; i < settings->properties.count; i++) {
        struct slice value = slice_of(settings->properties.items[i].value);
        if (value.length > 0 && properties_is_secret(settings->properties.items[i].name)) {
            client->secrets[client->secret_count++] = arena_copy(&client->arena, value);
        }
    }
}

static bool open_handle(struct client *client, rd_kafka_conf_t *conf, enum client_role role, struct error *err) {
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    if (role == ROLE_MEMBER) {
        rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_REBALANCE | RD_KAFKA_EVENT_OFFSET_COMMIT);
    } else if (role == ROLE_PRODUCER) {
        rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_DR);
    }
    char reason[512];
    rd_kafka_type_t type = role == ROLE_PRODUCER ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER;
    client->handle = rd_kafka_new(type, conf, reason, sizeof reason);
    if (client->handle == NULL) {
        rd_kafka_conf_destroy(conf);
        struct buffer clean = {0};
        append_clean(client, &clean, reason);
        error_fill(err, ERROR_SETUP, "the Kafka properties do not work: %s", buffer_text(&clean));
        buffer_release(&clean);
        return false;
    }
    if (role != ROLE_PRODUCER) {
        /* Errors and token renewals are served by the library's own thread, however long ours is busy. */
        rd_kafka_queue_t *events = rd_kafka_queue_get_main(client->handle);
        rd_kafka_queue_t *background = rd_kafka_queue_get_background(client->handle);
        rd_kafka_queue_forward(events, background);
        rd_kafka_queue_destroy(background);
        rd_kafka_queue_destroy(events);
    }
    return true;
}

static void *release(void *context) {
    struct client *client = context;
    if (client->handle != NULL) {
        rd_kafka_destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    }
    pthread_mutex_destroy(&client->mutex);
    arena_release(&client->arena);
    free(client);
    return NULL;
}

struct client *client_create(const struct kafka_settings *settings, enum client_role role, const char *instance_id,
                             struct error *err) {
    struct client *client = memory_allocate(1, sizeof *client);
    pthread_mutex_init(&client->mutex, NULL);
    copy_settings(client, settings);
    rd_kafka_conf_t *conf = properties_build(settings, role, instance_id, err);
    if (conf == NULL || !open_handle(client, conf, role, err)) {
        if (settings->where != NULL) {
            error_put_before(err, "%s", settings->where);
        }
        release(client);
        return NULL;
    }
    return client;
}

void client_destroy(struct client *client) {
    if (client == NULL) {
        return;
    }
    pthread_t thread;
    if (pthread_create(&thread, NULL, release, client) != 0) {
        release(client);
        return;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += DESTROY_WAIT_S;
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0) {
        pthread_detach(thread);
    }
}

rd_kafka_t *client_handle(const struct client *client) {
    return client->handle;
}

void client_note_answer(struct client *client) {
    pthread_mutex_lock(&client->mutex);
    client->fault[0] = '\0';
    client->refusal = NULL;
    memset(client->sightings, 0, sizeof client->sightings);
    pthread_mutex_unlock(&client->mutex);
}

bool client_is_refused(struct client *client, struct error *err) {
    pthread_mutex_lock(&client->mutex);
    bool is_refused = client->refusal != NULL && clock_steady_ms() - client->refusal_ms < REFUSAL_LASTS_MS;
    if (is_refused) {
        error_fill(err, ERROR_SETUP, "cannot connect to Kafka: %s", client->refusal_text);
        error_put_after(err, "%s", client->refusal->fix);
    }
    pthread_mutex_unlock(&client->mutex);
    return is_refused;
}

bool client_is_down_since(struct client *client, int64_t since_ms) {
    pthread_mutex_lock(&client->mutex);
    bool is_down = client->all_down_ms >= since_ms;
    pthread_mutex_unlock(&client->mutex);
    return is_down;
}

static const char *permission_lacking(rd_kafka_resp_err_t code) {
    if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
        return "the topic";
    }
    return code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ? "the group" : NULL;
}

bool client_fail(struct client *client, rd_kafka_resp_err_t code, const char *action, struct error *err) {
    if (permission_lacking(code) != NULL) {
        error_fill(err, ERROR_SETUP, "cannot %s: Kafka denies access. Give this login the Read permission on %s",
                   action, permission_lacking(code));
    } else if (!client_is_refused(client, err)) {
        pthread_mutex_lock(&client->mutex);
        bool has_cause = client->fault[0] != '\0' && clock_steady_ms() - client->fault_ms < FAULT_LASTS_MS;
        error_fill(err, ERROR_UNAVAILABLE, "cannot %s from Kafka at %s: %s", action, client->brokers,
                   has_cause ? client->fault : rd_kafka_err2str(code));
        pthread_mutex_unlock(&client->mutex);
    }
    err->code = code;
    return false;
}

void client_refresh_topic(struct client *client, const char *topic, int timeout_ms) {
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client->handle, topic, NULL);
    const rd_kafka_metadata_t *metadata = NULL;
    if (handle == NULL) {
        return;
    }
    if (rd_kafka_metadata(client->handle, 0, handle, &metadata, timeout_ms) == RD_KAFKA_RESP_ERR_NO_ERROR) {
        rd_kafka_metadata_destroy(metadata);
    }
    rd_kafka_topic_destroy(handle);
}

rd_kafka_topic_partition_list_t *client_partition_list(const struct positions *positions) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)positions->count);
    for (size_t i = 0; i < positions->count; i++) {
        const struct position *position = &positions->items[i];
        rd_kafka_topic_partition_list_add(list, position->topic, position->partition)->offset = position->next_offset;
    }
    return list;
}

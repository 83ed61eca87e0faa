#include "kafka/properties.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"

struct fixed_property {
    const char *name;
    const char *value; /* NULL where no value is allowed. */
    const char *reason;
};

static const struct fixed_property fixed_properties[] = {
    {"isolation.level", "read_committed", "records of aborted transactions must never become rows"},
    {"auto.offset.reset", "error", "a reset would skip or repeat records; kafka.start says where a first run begins"},
    {"enable.auto.commit", "false", "offsets are committed in MySQL with the rows, and copied to the group afterwards"},
    {"enable.auto.offset.store", "false", "offsets are committed in MySQL with the rows"},
    {"enable.partition.eof", "true", "that is how the end of a partition is found"},
    {"check.crcs", "true", "a corrupt record must never become a row"},
    {"allow.auto.create.topics", "false", "a mistyped or deleted topic must be noticed"},
    {"api.version.request", "true", "without it the brokers would send records of aborted transactions"},
    {"auto.commit.enable", NULL, "offsets are committed in MySQL with the rows"},
    {"offset.store.method", NULL, "offsets are committed in MySQL with the rows"},
    {"topic.blacklist", NULL, "kafka.topics or kafka.topic_pattern says what is read"},
    {"enabled_events", NULL, "it is internal to the program"},
    {"group.id", NULL, "kafka.group names the group"},
    {"bootstrap.servers", NULL, "kafka.brokers names the brokers"},
    {"metadata.broker.list", NULL, "kafka.brokers names the brokers"},
};

/* Properties of the Java client that people bring along, and what stands for them here. */
static const struct text_pair java_properties[] = {
    {"sasl.jaas.config", "Set sasl.username and sasl.password instead"},
    {"ssl.truststore.location", "Export the certificates as PEM and set ssl.ca.location instead"},
    {"ssl.truststore.password", "Export the certificates as PEM and set ssl.ca.location instead"},
    {"max.poll.records", "Remove it: checkpoints size the batches"},
    {"key.deserializer", "Remove it and set key_format"},
    {"value.deserializer", "Remove it and set format"},
};

static const struct text_pair common_defaults[] = {
    {"client.id", "lockstep"},
    {"log.thread.name", "false"},
    {"socket.keepalive.enable", "true"},
    {"socket.timeout.ms", "15000"},
    {"socket.connection.setup.timeout.ms", "10000"},
    {"reconnect.backoff.ms", "50"},
    {"reconnect.backoff.max.ms", "1000"},
    {"enable.metrics.push", "false"},
};

/* Nothing else would make this handle forget a leader that has died, or hang up on a broker that has frozen. */
static const struct text_pair cluster_defaults[] = {
    {"metadata.max.age.ms", "3000"},
    {"socket.timeout.ms", "3000"},
};

static const struct text_pair member_defaults[] = {
    {"topic.metadata.refresh.interval.ms", "2000"},
    {"metadata.max.age.ms", "60000"},
};

static const struct text_pair classic_member_defaults[] = {
    {"partition.assignment.strategy", "cooperative-sticky"},
    {"heartbeat.interval.ms", "1000"},
    {"session.timeout.ms", "10000"},
};

/* The prefetch is one queue for all partitions, plus one reply from each broker. A broker always sends the first batch
 * whole, so fetch.max.bytes does not limit the size of a record; receive.message.max.bytes does. */
static const struct text_pair fetcher_defaults[] = {
    {"queued.min.messages", "1500"},
    {"queued.max.messages.kbytes", "2048"},
    {"fetch.max.bytes", "262144"},
    {"message.max.bytes", "1000"}, /* Only a producer uses it, but it may not exceed fetch.max.bytes. */
    {"receive.message.max.bytes", "268435456"},
    {"fetch.queue.backoff.ms", "5"},
    {"fetch.error.backoff.ms", "100"},
    {"fetch.wait.max.ms", "50"}, /* A new assignment waits behind the fetch in flight. */
    {"topic.metadata.refresh.interval.ms", "10000"},
};

static const struct text_pair fast_fetcher_defaults[] = {
    {"queued.min.messages", "5000"},
    {"fetch.max.bytes", "524288"},
    {"fetch.queue.backoff.ms", "2"},
};

/* Replies wait for this queue to run low, so it seldom fills. kafka/fetch_size.h says why. */
static const struct text_pair even_fetcher_defaults[] = {
    {"queued.min.messages", "20000"},
    {"fetch.max.bytes", "1048576"},
    {"queued.max.messages.kbytes", "4096"},
};

static const struct text_pair producer_defaults[] = {
    {"enable.idempotence", "true"},
    {"message.timeout.ms", "30000"},
    {"batch.size", "262144"},
    {"linger.ms", "10"},
};

bool properties_is_secret(const char *name) {
    static const char *const marks[] = {"password", "secret", "passphrase", "key.pem", "oauthbearer.config", "jaas"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strstr(name, marks[i]) != NULL) {
            return true;
        }
    }
    return false;
}

bool properties_use_broker_assignment(const struct kafka_settings *settings) {
    for (size_t i = 0; i < settings->properties.count; i++) {
        const struct text_pair *property = &settings->properties.items[i];
        if (strcmp(property->name, "group.protocol") == 0 && property->value != NULL) {
            return strcasecmp(property->value, "consumer") == 0;
        }
    }
    return false;
}

static void set_own(rd_kafka_conf_t *conf, const char *name, const char *value) {
    char reason[256];
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, reason, sizeof reason);
    INVARIANT(result == RD_KAFKA_CONF_OK);
}

static void set_all(rd_kafka_conf_t *conf, const struct text_pair *properties, size_t count) {
    for (size_t i = 0; i < count; i++) {
        set_own(conf, properties[i].name, properties[i].value);
    }
}

static void set_defaults(rd_kafka_conf_t *conf, const struct kafka_settings *settings, enum client_role role,
                         const char *instance_id) {
    set_all(conf, common_defaults, COUNT_OF(common_defaults));
    set_own(conf, "bootstrap.servers", settings->brokers);
    switch (role) {
    case ROLE_CLUSTER:
        set_all(conf, cluster_defaults, COUNT_OF(cluster_defaults));
        break;
    case ROLE_MEMBER:
        set_own(conf, "group.id", settings->group);
        set_all(conf, member_defaults, COUNT_OF(member_defaults));
        if (!properties_use_broker_assignment(settings)) {
            set_all(conf, classic_member_defaults, COUNT_OF(classic_member_defaults));
            if (instance_id != NULL) {
                set_own(conf, "group.instance.id", instance_id);
            }
        }
        break;
    case ROLE_FETCHER:
        set_all(conf, fetcher_defaults, COUNT_OF(fetcher_defaults));
        set_all(conf, fast_fetcher_defaults, settings->reads_fast ? COUNT_OF(fast_fetcher_defaults) : 0);
        set_all(conf, even_fetcher_defaults, settings->reads_evenly ? COUNT_OF(even_fetcher_defaults) : 0);
        break;
    case ROLE_PRODUCER:
        set_all(conf, producer_defaults, COUNT_OF(producer_defaults));
        break;
    }
}

static bool is_allowed(const struct text_pair *property, struct error *err) {
    /* librdkafka also knows a topic's properties with this prefix. */
    struct slice name = slice_of(property->name);
    struct slice bare = slice_starts_with(name, SLICE("topic.")) ? slice_from(name, sizeof "topic." - 1) : name;
    for (size_t i = 0; i < COUNT_OF(fixed_properties); i++) {
        const struct fixed_property *fixed = &fixed_properties[i];
        bool is_named = slice_equal(name, slice_of(fixed->name)) || slice_equal(bare, slice_of(fixed->name));
        if (is_named && (fixed->value == NULL || strcasecmp(fixed->value, property->value) != 0)) {
            return error_set(err, ERROR_SETUP, "the Kafka property %s cannot be changed: %s. Remove it", property->name,
                             fixed->reason);
        }
    }
    for (size_t i = 0; i < COUNT_OF(java_properties); i++) {
        if (strcmp(property->name, java_properties[i].name) == 0) {
            return error_set(err, ERROR_SETUP, "the Kafka property %s belongs to the Java client. %s", property->name,
                             java_properties[i].value);
        }
    }
    return true;
}

/* The library lists its properties only as a table, with a name at the start of each row. */
const char *properties_nearest(const char *wanted, char nearest[PROPERTY_NAME_SIZE]) {
    char *listing = NULL;
    size_t listing_bytes = 0;
    FILE *stream = open_memstream(&listing, &listing_bytes);
    INVARIANT(stream != NULL);
    rd_kafka_conf_properties_show(stream);
    fclose(stream);

    size_t count = 0;
    size_t capacity = 0;
    const char **names = NULL;
    char *rest = NULL;
    for (char *line = strtok_r(listing, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest)) {
        if (line[0] >= 'a' && line[0] <= 'z') {
            line[strcspn(line, " |")] = '\0';
            names = memory_grow(names, &capacity, count + 1, sizeof *names);
            names[count++] = line;
        }
    }
    text_copy(nearest, PROPERTY_NAME_SIZE, slice_of(text_nearest(slice_of(wanted), names, count)));
    free(names);
    free(listing);
    return nearest;
}

static bool set_given(rd_kafka_conf_t *conf, const struct text_pair *property, struct error *err) {
    if (property->value == NULL) {
        return error_set(err, ERROR_SETUP, "the Kafka property %s has no value. Give it one, or remove it",
                         property->name);
    }
    if (!is_allowed(property, err)) {
        return false;
    }
    char reason[512];
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, property->name, property->value, reason, sizeof reason);
    if (result == RD_KAFKA_CONF_OK) {
        return true;
    }
    if (result == RD_KAFKA_CONF_UNKNOWN) {
        error_fill(err, ERROR_SETUP, "librdkafka has no property \"%s\"", property->name);
        error_put_after(err, "Did you mean %s?", properties_nearest(property->name, (char[PROPERTY_NAME_SIZE]){0}));
        return false;
    }
    return error_set(err, ERROR_SETUP, "the Kafka property %s is not valid: %s", property->name,
                     properties_is_secret(property->name) ? "librdkafka refused its value" : reason);
}

/* Where the group is not given the member's name as its instance id, the client id carries it. */
static void show_name(rd_kafka_conf_t *conf, const char *name) {
    char given[200] = "";
    char shown[300];
    rd_kafka_conf_get(conf, "group.instance.id", given, &(size_t){sizeof given});
    if (strcmp(given, name) != 0) {
        rd_kafka_conf_get(conf, "client.id", given, &(size_t){sizeof given});
        snprintf(shown, sizeof shown, "%s.%s", given, name);
        set_own(conf, "client.id", shown);
    }
}

rd_kafka_conf_t *properties_build(const struct kafka_settings *settings, enum client_role role, const char *instance_id,
                                  struct error *err) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    set_defaults(conf, settings, role, instance_id);
    for (size_t i = 0; i < settings->properties.count; i++) {
        const struct text_pair *property = &settings->properties.items[i];
        /* The library ties these two together, although each serves only one role. */
        bool is_ignored = strcmp(property->name, role == ROLE_FETCHER ? "message.max.bytes" : "fetch.max.bytes") == 0;
        if (!is_ignored && !set_given(conf, property, err)) {
            rd_kafka_conf_destroy(conf);
            return NULL;
        }
    }
    for (size_t i = 0; i < COUNT_OF(fixed_properties); i++) {
        if (fixed_properties[i].value != NULL) {
            set_own(conf, fixed_properties[i].name, fixed_properties[i].value);
        }
    }
    if (instance_id != NULL) {
        show_name(conf, instance_id);
    }
    return conf;
}

/* Finds out why a partition cannot be read from a position, and says what is lost. Private to this folder. */
#ifndef LOCKSTEP_KAFKA_HISTORY_H
#define LOCKSTEP_KAFKA_HISTORY_H

#include "kafka/cluster.h"

enum history_verdict {
    HISTORY_INTACT,  /* The position is in the log: the complaint was out of date. */
    HISTORY_SUSPECT, /* `err` says what is lost if the complaint lasts; a broker may only be behind. */
    HISTORY_FAILED,  /* `err` says what is certainly lost, or why the brokers could not be asked. */
};

/* `complaint` is librdkafka's text for a refused offset. */
enum history_verdict history_examine(struct cluster *cluster, const struct position *position, const char *complaint,
                                     struct error *err);

#endif

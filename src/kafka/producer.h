/* Writes values without keys to one existing topic, each exactly once, to its partitions in turn. One thread owns it.
 */
#ifndef LOCKSTEP_KAFKA_PRODUCER_H
#define LOCKSTEP_KAFKA_PRODUCER_H

#include "base/slice.h"
#include "job/job.h"

struct producer;

/* Writes to the one topic of `settings`, which it borrows. */
struct producer *producer_create(const struct kafka_settings *settings, struct error *err);
void producer_destroy(struct producer *producer);

/* Copies `value`, and waits while the queue is full. A failure may be that of an earlier value. */
bool producer_send(struct producer *producer, struct slice value, struct error *err);

/* Waits until the brokers have every value, or one has timed out. */
bool producer_flush(struct producer *producer, struct error *err);

#endif

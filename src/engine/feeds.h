/* Which tables a job feeds from which topics, by which a renamed job is recognised. */
#ifndef LOCKSTEP_ENGINE_FEEDS_H
#define LOCKSTEP_ENGINE_FEEDS_H

#include "sink/pipeline.h"
#include "store/jobs.h"

/* `pipeline` is open on `sites`, and `partitions` are those of the job's topics. */
bool feeds_list(struct feeds *feeds, const struct job *job, const struct pipeline *pipeline,
                const struct sink_site *sites, const struct positions *partitions, struct error *err);

#endif

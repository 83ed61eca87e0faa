/* What a job needs of its records, so that the rest need not be fetched. When in doubt the answer is yes. */
#ifndef LOCKSTEP_JOB_NEEDS_H
#define LOCKSTEP_JOB_NEEDS_H

#include "job/job.h"

bool job_needs_headers(const struct job *job);

#endif

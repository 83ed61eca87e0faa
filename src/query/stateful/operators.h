/* The operators that keep state. Each borrows both arguments. */
#ifndef LOCKSTEP_QUERY_STATEFUL_OPERATORS_H
#define LOCKSTEP_QUERY_STATEFUL_OPERATORS_H

#include "query/stage.h"

struct stage *aggregate_stage_create(const struct step *step, struct state *state);
struct stage *window_aggregate_stage_create(const struct step *step, struct state *state);
struct stage *session_stage_create(const struct step *step, struct state *state);
struct stage *deduplicate_stage_create(const struct step *step, struct state *state); /* Also NORMALIZE. */
struct stage *top_stage_create(const struct step *step, struct state *state);         /* Also MATERIALIZE. */
struct stage *join_stage_create(const struct step *step, struct state *state);
struct stage *interval_join_stage_create(const struct step *step, struct state *state); /* Also of windows. */
struct stage *version_join_stage_create(const struct step *step, struct state *state);
struct stage *over_stage_create(const struct step *step, struct state *state);
struct stage *recall_stage_create(const struct step *step, struct state *state);

#endif

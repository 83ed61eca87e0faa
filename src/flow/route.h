/* One of the job's sinks inside a pipeline: decides which changes are its own, and hands them to its target. */
#ifndef LOCKSTEP_FLOW_ROUTE_H
#define LOCKSTEP_FLOW_ROUTE_H

#include "flow/results/outlet.h"
#include "flow/source_claim.h"
#include "schema/mirror.h"
#include "script/script.h"

struct route {
    struct arena arena;
    struct target_context context; /* The site and options are set before route_open. */
    struct sql_text sql;
    const struct script_expression *filter;
    struct target *target; /* One of these three holds the sink's tables. */
    struct tailor tailor;
    struct mirror mirror;
    struct outlet *outlet; /* In a script. It makes the rows, in the place of route_add. */
    bool is_open;
    struct target **targets; /* Those that its destination must know. */
    size_t target_count;
    struct source_claim claim; /* Unless it mirrors. */
    bool uses_deleted_table;   /* Opening sets lockstep_deleted up. */
};

/* Checks what needs no server. The route must not move afterwards. Release it after a failure too. */
bool route_init(struct route *route, struct mapping_context mapping, size_t sink, struct error *err);
void route_release(struct route *route);

bool route_open(struct route *route, struct error *err);
void route_close(struct route *route);

/* Runs the DDL that its last change asked for. Call route_open next. */
bool route_adapt(struct route *route, struct error *err);

const struct table *route_table(const struct route *route); /* NULL unless it has exactly one. */

bool route_takes_all(const struct route *route); /* Each plain record, as it is and without a look at it. */

/* Adds the rows, if any, that `input->change` gives this sink. */
bool route_add(struct route *route, struct mapping_input *input, struct batch *batch, struct error *err);

#endif

/* Goes through all that a step reads of its inputs, in a fixed order. */
#ifndef LOCKSTEP_PLAN_VISIT_H
#define LOCKSTEP_PLAN_VISIT_H

#include "plan/draft.h"

/* Each gives what is to stand in the place of its argument. */
struct visitor {
    struct planner *planner;
    /* Over the inputs side by side. The columns of a lookup count as its second input. `expr` may be NULL. */
    const struct expr *(*expr)(struct visitor *visitor, const struct expr *expr);
    size_t (*column)(struct visitor *visitor, size_t input, size_t column);
    void *context;
};

void step_visit(struct step *step, struct visitor *visitor);

size_t visit_no_column(struct visitor *visitor, size_t input, size_t column); /* Leaves each as it is. */

#endif

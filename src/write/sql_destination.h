/* The destination for the sinks on one MySQL connection. */
#ifndef LOCKSTEP_WRITE_SQL_DESTINATION_H
#define LOCKSTEP_WRITE_SQL_DESTINATION_H

#include "target/destination.h"
#include "target/target.h"
#include "write/baton.h"

/* For those of `targets` that are on `connection`. Borrows all; `baton` may be NULL. */
struct destination *sql_destination_create(struct connection *connection, struct target_list targets,
                                           struct baton *baton);
void sql_destination_destroy(struct destination *destination);

#endif

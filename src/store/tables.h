/* The store's tables, and the version of their format. docs/reference/checkpoints.md describes them. */
#ifndef LOCKSTEP_STORE_TABLES_H
#define LOCKSTEP_STORE_TABLES_H

#include "store/store.h"

enum {
    STORE_FORMAT_VERSION = 4, /* A state may have a journal. A store comes to it only when a script with state runs. */
    STORE_STATE_VERSION = 3   /* The first with the tables for state. */
};

/* It changes nothing. The version is 0 without a store. ERROR_SETUP if a later release wrote it. */
bool store_read_format(struct store *store, int64_t *version, struct error *err);

/* Makes the store, or migrates it from its `format`. Any number of processes may do so at once, or die halfway. */
bool store_create_tables(struct store *store, struct error *err);

/* The same, with the tables for state, whose grants it checks. */
bool store_create_state_tables(struct store *store, struct error *err);

/* Whether the login has the grants that a running job needs. */
bool store_check_grants(struct store *store, struct error *err);

#endif

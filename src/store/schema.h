/* The store's tables, and the version of their format. docs/checkpoints.md describes them. */
#ifndef LOCKSTEP_STORE_SCHEMA_H
#define LOCKSTEP_STORE_SCHEMA_H

#include "store/store.h"

enum {
    STORE_FORMAT_VERSION = 1
};

/* Changes nothing. ERROR_SETUP if a later release wrote the store. */
bool store_exists(struct store *store, bool *exists, struct error *err);

/* Makes the tables if they are missing. Any number of processes may do so at once, or die halfway. */
bool store_create_tables(struct store *store, struct error *err);

/* Whether the login has the grants that a running job needs. */
bool store_check_grants(struct store *store, struct error *err);

#endif

/* What a sample says about the tables that it needs: their rows, and the fields that identify a row. */
#ifndef LOCKSTEP_CLI_INIT_SURVEY_H
#define LOCKSTEP_CLI_INIT_SURVEY_H

#include "cli/init/shape.h"
#include "cli/sample.h"

enum {
    SURVEY_MOST_TABLES = 200
};

/* One source table of a change stream. Plain records all belong to one, which has no name. */
struct surveyed_table {
    const char *database;
    const char *name;
    struct shape shape;
    size_t row_count;
    struct text_list source_key; /* As a change stream names it. */
    struct text_list key_fields; /* Those that have equalled the Kafka key in every row. */
    bool key_is_object;          /* Then they make up the key together; otherwise each is the whole key. */
};

/* Starts zeroed. Its text lives in the draft. */
struct survey {
    struct surveyed_table tables[SURVEY_MOST_TABLES];
    size_t table_count;
    bool has_tombstones;
    bool keys_repeat;
};

/* Notes records that cannot be read, and fails with ERROR_SETUP if none gives a row. */
bool survey_sample(struct survey *survey, const struct job *job, const struct sample *sample, struct draft *draft,
                   struct error *err);

#endif

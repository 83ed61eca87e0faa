/* A change stream's message as the rows that it takes back and the rows that it gives. */
#ifndef LOCKSTEP_QUERY_SOURCE_MESSAGE_H
#define LOCKSTEP_QUERY_SOURCE_MESSAGE_H

#include "query/source/typing.h"

struct message_row {
    struct message_row *next;
    const struct value *fields; /* An object. An old row has its unchanged fields too. */
    int32_t sign;
};

/* It lives in the scratch arena. */
struct message {
    const struct value *whole;    /* With Debezium's schema, if there is one. */
    const struct value *envelope; /* What holds the rows and says where they are from. */
    struct message_row *rows;     /* None for a message that is about no row, or about another table. */
    bool may_pad_old_rows;        /* Only their keys are sure to be real. */
};

struct message_reader;

/* Borrows all. Fails with ERROR_SETUP. */
struct message_reader *message_reader_create(const struct source_options *source, struct reading *reading,
                                             struct error *err);
void message_reader_destroy(struct message_reader *reader);

/* Fails with ERROR_BAD_RECORD, also for an update or a delete that has no old row. */
bool message_read(struct message_reader *reader, struct value *document, struct message *message);

/* Bytes in the round's arena that are equal just for rows with one key in one table, or NULL if the message does not
 * say which fields are the key. Fails only if a registry does. */
bool message_name_row(struct message_reader *reader, const struct message *message, const struct value *fields,
                      struct datum *name);

#endif

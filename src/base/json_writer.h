/* Writes JSON text into a buffer. Commas are placed by looking at what came before, so there is no other state.
 *
 * `name` is the member's name inside an object, and NULL elsewhere. Bytes that are not UTF-8 become U+FFFD, so this is
 * for reports and logs; check a record's text before it comes here. */
#ifndef LOCKSTEP_BASE_JSON_WRITER_H
#define LOCKSTEP_BASE_JSON_WRITER_H

#include "base/buffer.h"

void json_open_object(struct buffer *out, const char *name);
void json_close_object(struct buffer *out);
void json_open_array(struct buffer *out, const char *name);
void json_close_array(struct buffer *out);

void json_put_text(struct buffer *out, const char *name, const char *text); /* NULL gives null. */
void json_put_slice(struct buffer *out, const char *name, struct slice text);
void json_put_integer(struct buffer *out, const char *name, int64_t integer);
void json_put_real(struct buffer *out, const char *name, double real); /* Three decimal places; null if not finite. */
void json_put_boolean(struct buffer *out, const char *name, bool truth);
void json_put_raw(struct buffer *out, const char *name, struct slice json);

/* Only the quoted string, with no comma. */
void json_quote(struct buffer *out, struct slice text);

#endif

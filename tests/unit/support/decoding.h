/* Decodes a record and describes the outcome as one line of text, for tests of the formats.
 *
 * To spare escapes, ' in a key or value stands for ", and ` for '. Descriptions have ' for " too. */
#ifndef LOCKSTEP_SUPPORT_DECODING_H
#define LOCKSTEP_SUPPORT_DECODING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "format/decoder.h"

struct decoding {
    struct format_settings format;
    struct format_settings key_format;
    const char *topic;
    const char *key;
};

/* Each change as "op db.schema.table [key] {before} -> {after}", joined by "; ", or "bad: message". A member is
 * name=value:sql_type. The text lasts until the next call. */
const char *decoding_describe(const struct decoding *decoding, struct slice value);
const char *decoding_describe_key(const struct decoding *decoding, struct slice key);

#define assert_contains(text, part)                                                                                    \
    do {                                                                                                               \
        const char *whole = (text);                                                                                    \
        if (strstr(whole, (part)) == NULL) {                                                                           \
            fail_msg("expected \"%s\" in \"%s\"", (part), whole);                                                      \
        }                                                                                                              \
    } while (0)

#define assert_decodes(decoding, value, expected)                                                                      \
    assert_string_equal(decoding_describe(&(decoding), slice_of(value)), (expected))

#define assert_refused(decoding, value, cause)                                                                         \
    do {                                                                                                               \
        const char *outcome = decoding_describe(&(decoding), slice_of(value));                                         \
        assert_contains(outcome, "bad: ");                                                                             \
        assert_contains(outcome, (cause));                                                                             \
    } while (0)

#endif

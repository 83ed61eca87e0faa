/* What the fuzzers of the text formats share: decode one input, and stop if the result breaks a promise. */
#ifndef LOCKSTEP_SUPPORT_DECODER_FUZZING_H
#define LOCKSTEP_SUPPORT_DECODER_FUZZING_H

#include "format/decoder.h"

/* What stands before the input's first tab, if it has one, is the key. */
void decoder_fuzz(const struct format_settings *format, const uint8_t *data, size_t size);

void decoder_fuzz_check(const struct value *value); /* For one value, which may be NULL. */

#endif

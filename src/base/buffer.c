#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

void buffer_grow(struct buffer *buffer, size_t more) {
    INVARIANT(more < SIZE_MAX - buffer->length);
    buffer->bytes = memory_grow(buffer->bytes, &buffer->capacity, buffer->length + more + 1, 1);
}

void buffer_append(struct buffer *buffer, struct slice bytes) {
    char *start = buffer_extend(buffer, bytes.length);
    if (bytes.length > 0) {
        memcpy(start, bytes.bytes, bytes.length);
    }
}

void buffer_append_text(struct buffer *buffer, const char *text) {
    buffer_append(buffer, slice_of(text));
}

void buffer_append_byte(struct buffer *buffer, char byte) {
    *buffer_extend(buffer, 1) = byte;
}

void buffer_format_list(struct buffer *buffer, const char *format, va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    INVARIANT(length >= 0);
    vsnprintf(buffer_extend(buffer, (size_t)length), (size_t)length + 1, format, arguments);
}

void buffer_format(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_text(const struct buffer *buffer) {
    return buffer->bytes != NULL ? buffer->bytes : "";
}

struct slice buffer_slice(const struct buffer *buffer) {
    return (struct slice){buffer_text(buffer), buffer->length};
}

void buffer_truncate(struct buffer *buffer, size_t length) {
    INVARIANT(length <= buffer->length);
    buffer->length = length;
    if (buffer->bytes != NULL) {
        buffer->bytes[length] = '\0';
    }
}

void buffer_release(struct buffer *buffer) {
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

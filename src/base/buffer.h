/* Growing bytes, always followed by a NUL. A zeroed struct is an empty buffer. */
#ifndef LOCKSTEP_BASE_BUFFER_H
#define LOCKSTEP_BASE_BUFFER_H

#include <stdarg.h>

#include "base/memory.h"
#include "base/slice.h"

struct buffer {
    char *bytes;
    size_t length;
    size_t capacity;
};

void buffer_append(struct buffer *buffer, struct slice bytes);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_byte(struct buffer *buffer, char byte);
PRINTF_LIKE(2) void buffer_format(struct buffer *buffer, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buffer_format_list(struct buffer *buffer, const char *format,
                                                              va_list arguments);

void buffer_grow(struct buffer *buffer, size_t more);

/* Adds `length` bytes for the caller to fill, and returns the first. */
__attribute__((returns_nonnull)) static inline char *buffer_extend(struct buffer *buffer, size_t length) {
    if (buffer->bytes == NULL || length >= buffer->capacity - buffer->length) {
        buffer_grow(buffer, length);
    }
    char *start = buffer->bytes + buffer->length;
    buffer->length += length;
    start[length] = '\0';
    return start;
}

const char *buffer_text(const struct buffer *buffer); /* Never NULL. */
struct slice buffer_slice(const struct buffer *buffer);
void buffer_truncate(struct buffer *buffer, size_t length); /* Keeps the memory. */
void buffer_release(struct buffer *buffer);

#endif

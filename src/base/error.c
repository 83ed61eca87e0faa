#include "base/error.h"

#include "base/buffer.h"
#include "base/text.h"

static void take_message(struct error *err, struct buffer *text) {
    text_copy(err->message, sizeof err->message, buffer_slice(text));
    buffer_release(text);
}

void error_fill(struct error *err, enum error_kind kind, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    err->kind = kind;
    err->code = 0;
    take_message(err, &text);
}

void error_put_before(struct error *err, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    buffer_format(&text, ": %s", err->message);
    take_message(err, &text);
}

void error_put_after(struct error *err, const char *format, ...) {
    struct buffer text = {0};
    buffer_append_text(&text, err->message);
    buffer_append_text(&text, text.length > 0 && text.bytes[text.length - 1] == '.' ? " " : ". ");
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    take_message(err, &text);
}

int error_exit_code(const struct error *err) {
    switch (err->kind) {
    case ERROR_NONE:
        return EXIT_DONE;
    case ERROR_SETUP:
        return EXIT_SETUP;
    case ERROR_BAD_RECORD:
        return EXIT_BAD_RECORD;
    case ERROR_DECISION:
        return EXIT_DECISION;
    case ERROR_INTERNAL:
    case ERROR_UNAVAILABLE:
    case ERROR_UNKNOWN:
    case ERROR_CONFLICT:
    case ERROR_FENCED:
    case ERROR_STALE:
        break;
    }
    return EXIT_INTERNAL;
}

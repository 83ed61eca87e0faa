/* Builds SQL text in which a user's text stays text. It assumes our session: utf8mb4, with backslash escapes. */
#include "mysql/sql.h"

#include <inttypes.h>

#include "mysql/connection.h"

/* Hex reads better in a log and suits XA's ids, but doubles the size. */
enum {
    LONGEST_HEX_BYTES = 1024
};

static void append_quoted(struct buffer *sql, struct slice text) {
    buffer_append_byte(sql, '\'');
    size_t copied = 0;
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.bytes[i];
        if (byte == '\'' || byte == '\\' || byte == '\0') {
            buffer_append(sql, (struct slice){text.bytes + copied, i - copied});
            buffer_append_text(sql, byte == '\'' ? "''" : byte == '\\' ? "\\\\" : "\\0");
            copied = i + 1;
        }
    }
    buffer_append(sql, slice_from(text, copied));
    buffer_append_byte(sql, '\'');
}

static void append_text(struct buffer *sql, struct slice text) {
    if (text.bytes == NULL) {
        buffer_append_text(sql, "NULL");
    } else {
        append_quoted(sql, text);
    }
}

static void append_binary(struct buffer *sql, struct slice bytes) {
    static const char digits[] = "0123456789ABCDEF";
    if (bytes.bytes == NULL) {
        buffer_append_text(sql, "NULL");
    } else if (bytes.length > LONGEST_HEX_BYTES) {
        buffer_append_text(sql, "_binary");
        append_quoted(sql, bytes);
    } else {
        buffer_append_text(sql, "X'");
        char *hex = buffer_extend(sql, 2 * bytes.length);
        for (size_t i = 0; i < bytes.length; i++) {
            *hex++ = digits[(unsigned char)bytes.bytes[i] >> 4];
            *hex++ = digits[bytes.bytes[i] & 15];
        }
        buffer_append_byte(sql, '\'');
    }
}

static void append_name(struct buffer *sql, const char *name) {
    buffer_append_byte(sql, '`');
    for (; *name != '\0'; name++) {
        if (*name == '`') {
            buffer_append_byte(sql, '`');
        }
        buffer_append_byte(sql, *name);
    }
    buffer_append_byte(sql, '`');
}

void sql_append_list(struct buffer *sql, const char *format, va_list arguments) {
    for (;;) {
        size_t plain_length = strcspn(format, "%");
        buffer_append(sql, (struct slice){format, plain_length});
        format += plain_length;
        if (*format == '\0') {
            return;
        }
        switch (format[1]) {
        case 's':
            append_text(sql, slice_of(va_arg(arguments, const char *)));
            break;
        case 't':
            append_text(sql, va_arg(arguments, struct slice));
            break;
        case 'b':
            append_binary(sql, va_arg(arguments, struct slice));
            break;
        case 'n':
            append_name(sql, va_arg(arguments, const char *));
            break;
        case 'd':
            buffer_format(sql, "%" PRId64, va_arg(arguments, int64_t));
            break;
        case 'r':
            buffer_append_text(sql, va_arg(arguments, const char *));
            break;
        default:
            INVARIANT(format[1] == '%');
            buffer_append_byte(sql, '%');
        }
        format += 2;
    }
}

void sql_append(struct buffer *sql, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    sql_append_list(sql, format, arguments);
    va_end(arguments);
}

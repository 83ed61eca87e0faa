#include "base/json_writer.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

void json_quote(struct buffer *out, struct slice text) {
    buffer_append_byte(out, '"');
    size_t plain_from = 0;
    for (size_t at = 0; at < text.length;) {
        uint32_t point = (unsigned char)text.bytes[at];
        size_t length = point < 0x80 ? 1 : text_decode(slice_from(text, at), &point);
        if (length > 0 && point >= 0x20 && point != '"' && point != '\\') {
            at += length;
            continue;
        }
        buffer_append(out, (struct slice){text.bytes + plain_from, at - plain_from});
        if (length == 0) {
            buffer_append_text(out, "\\ufffd");
        } else if (point == '\n') {
            buffer_append_text(out, "\\n");
        } else if (point < 0x20) {
            buffer_format(out, "\\u%04x", point);
        } else {
            buffer_format(out, "\\%c", (char)point);
        }
        plain_from = ++at;
    }
    buffer_append(out, slice_from(text, plain_from));
    buffer_append_byte(out, '"');
}

static void begin_value(struct buffer *out, const char *name) {
    if (out->length > 0 && strchr("{[:\n", out->bytes[out->length - 1]) == NULL) {
        buffer_append_byte(out, ',');
    }
    if (name != NULL) {
        json_quote(out, slice_of(name));
        buffer_append_byte(out, ':');
    }
}

void json_put_raw(struct buffer *out, const char *name, struct slice json) {
    begin_value(out, name);
    buffer_append(out, json.bytes != NULL ? json : SLICE("null"));
}

void json_open_object(struct buffer *out, const char *name) {
    json_put_raw(out, name, SLICE("{"));
}

void json_close_object(struct buffer *out) {
    buffer_append_byte(out, '}');
}

void json_open_array(struct buffer *out, const char *name) {
    json_put_raw(out, name, SLICE("["));
}

void json_close_array(struct buffer *out) {
    buffer_append_byte(out, ']');
}

void json_put_slice(struct buffer *out, const char *name, struct slice text) {
    if (text.bytes == NULL) {
        json_put_raw(out, name, text);
        return;
    }
    begin_value(out, name);
    json_quote(out, text);
}

void json_put_text(struct buffer *out, const char *name, const char *text) {
    json_put_slice(out, name, slice_of(text));
}

void json_put_integer(struct buffer *out, const char *name, int64_t integer) {
    begin_value(out, name);
    buffer_format(out, "%" PRId64, integer);
}

void json_put_real(struct buffer *out, const char *name, double real) {
    begin_value(out, name);
    if (isfinite(real)) {
        buffer_format(out, "%.3f", real);
    } else {
        buffer_append_text(out, "null");
    }
}

void json_put_boolean(struct buffer *out, const char *name, bool truth) {
    json_put_raw(out, name, truth ? SLICE("true") : SLICE("false"));
}

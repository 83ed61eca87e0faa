/* Any bytes as JSON give sound rows or a bad record. What is accepted is JSON by a second, plain reading of the
 * grammar, and the other way round. */
#include "base/text.h"
#include "format/json.h"
#include "format/json_layout.h"
#include "support/decoder_fuzzing.h"

static bool take(struct slice *text, const char *choices) {
    bool found = text->length > 0 && text->bytes[0] != '\0' && strchr(choices, text->bytes[0]) != NULL;
    *text = slice_from(*text, found);
    return found;
}

static size_t take_all(struct slice *text, const char *choices) {
    size_t count = 0;
    while (take(text, choices)) {
        count++;
    }
    return count;
}

static bool take_mark(struct slice *text, const char *mark) {
    take_all(text, " \t\r\n");
    return take(text, mark);
}

static bool take_word(struct slice *text, struct slice word) {
    bool found = slice_starts_with(*text, word);
    *text = slice_from(*text, found ? word.length : 0);
    return found;
}

static bool take_string_rest(struct slice *text) {
    while (!take(text, "\"")) {
        if (take_word(text, SLICE("\\u"))) {
            for (int i = 0; i < 4; i++) {
                if (!take(text, "0123456789abcdefABCDEF")) {
                    return false;
                }
            }
        } else if (take(text, "\\")) {
            if (!take(text, "\"\\/bfnrt")) {
                return false;
            }
        } else if (text->length == 0 || (unsigned char)text->bytes[0] < ' ') {
            return false;
        } else {
            *text = slice_from(*text, 1);
        }
    }
    return true;
}

static bool take_number(struct slice *text) {
    const char *digits = "0123456789";
    take(text, "-");
    if ((!take(text, "0") && take_all(text, digits) == 0) || (take(text, ".") && take_all(text, digits) == 0)) {
        return false;
    }
    if (!take(text, "eE")) {
        return true;
    }
    take(text, "+-");
    return take_all(text, digits) > 0;
}

static bool take_value(struct slice *text) {
    bool is_object = take_mark(text, "{");
    if (!is_object && !take(text, "[")) {
        return take(text, "\"") ? take_string_rest(text)
                                : take_word(text, SLICE("true")) || take_word(text, SLICE("false")) ||
                                      take_word(text, SLICE("null")) || take_number(text);
    }
    const char *close = is_object ? "}" : "]";
    if (take_mark(text, close)) {
        return true;
    }
    do {
        if ((is_object && !(take_mark(text, "\"") && take_string_rest(text) && take_mark(text, ":"))) ||
            !take_value(text)) {
            return false;
        }
    } while (take_mark(text, ","));
    return take(text, close);
}

static bool is_json(struct slice text) {
    if (!text_is_utf8(text) || !take_value(&text)) {
        return false;
    }
    take_all(&text, " \t\r\n");
    return text.length == 0;
}

/* The first line gives the layout by which the rest is read. */
static void compare_layout(struct slice text, struct arena *arena) {
    const char *end = text.length > 0 ? memchr(text.bytes, '\n', text.length) : NULL;
    struct slice first = {text.bytes, end != NULL ? (size_t)(end - text.bytes) : 0};
    struct error err;
    const struct value *taught = json_parse(first, arena, &err);
    if (taught != NULL) {
        struct json_layout layout = {0};
        struct slice rest = slice_from(text, first.length + 1);
        json_layout_note_miss(&layout, first, taught);
        bool is_read = json_layout_read(&layout, rest, arena) != NULL;
        INVARIANT((!is_read || is_json(rest)) && json_layout_fill(&layout, rest) == (is_read && !layout.has_objects));
        json_layout_release(&layout);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct arena arena;
    struct slice text = {(const char *)data, size};
    struct error err;
    if (json_parse(text, &arena, &err) != NULL) {
        INVARIANT(is_json(text));
    } else if (strstr(err.message, "past the limit") == NULL && strstr(err.message, "surrogate") == NULL) {
        INVARIANT(!is_json(text));
    }
    compare_layout(text, &arena);
    arena_reset(&arena);
    decoder_fuzz(&(struct format_settings){.type = FORMAT_JSON}, data, size);
    return 0;
}

#include "format/csv.h"

#include "base/text.h"
#include "format/limits.h"

enum {
    MOST_NAME_BYTES = 1000
}; /* Every row repeats the names. */

struct reader {
    const char *at;
    const char *end;
    struct slice separator;
    struct slice null_text;
    size_t row_number;
    size_t value_count;
    struct arena *arena;
    struct error *err;
};

/* YAML keeps `\t` as two characters unless it is in double quotes. */
static struct slice separator_of(const struct format_settings *settings) {
    const char *separator = settings->separator != NULL ? settings->separator : ",";
    return slice_of(strcmp(separator, "\\t") == 0 || strcmp(separator, "tab") == 0 ? "\t" : separator);
}

bool csv_check_settings(const struct format_settings *settings, struct error *err) {
    enum {
        MOST_SEPARATOR_BYTES = 8
    };
    struct slice separator = separator_of(settings);
    return (separator.length > 0 && separator.length <= MOST_SEPARATOR_BYTES && text_is_utf8(separator) &&
            strpbrk(separator.bytes, "\"\r\n") == NULL) ||
           error_set(err, ERROR_SETUP, "`separator` must be 1 to %d bytes, with no double quote or line end",
                     MOST_SEPARATOR_BYTES);
}

static bool at_line_end(const struct reader *reader) {
    return reader->at == reader->end || *reader->at == '\n' || *reader->at == '\r';
}

static bool at_separator(const struct reader *reader) {
    return reader->at < reader->end && *reader->at == reader->separator.bytes[0] &&
           (reader->separator.length == 1 ||
            slice_starts_with((struct slice){reader->at, (size_t)(reader->end - reader->at)}, reader->separator));
}

static void skip_line_end(struct reader *reader) {
    reader->at += reader->at < reader->end && *reader->at == '\r';
    reader->at += reader->at < reader->end && *reader->at == '\n';
}

/* These give NULL, or what is wrong. */
static const char *read_plain(struct reader *reader, struct value *field) {
    const char *start = reader->at;
    for (; !at_line_end(reader) && !at_separator(reader); reader->at++) {
        if (*reader->at == '"') {
            return "has a double quote, but does not start with one. Quote the whole field and double those inside";
        }
    }
    field->text = (struct slice){start, (size_t)(reader->at - start)};
    field->kind = slice_equal(field->text, reader->null_text) ? VALUE_NULL : VALUE_TEXT;
    return NULL;
}

static struct slice undouble(struct slice text, struct arena *arena) {
    char *out = arena_allocate(arena, text.length);
    size_t length = 0;
    for (size_t i = 0; i < text.length; i += text.bytes[i] == '"' ? 2 : 1) {
        out[length++] = text.bytes[i];
    }
    return (struct slice){out, length};
}

static const char *read_quoted(struct reader *reader, struct value *field) {
    const char *start = ++reader->at;
    bool has_doubled = false;
    for (;; reader->at++, has_doubled = true) {
        const char *quote = memchr(reader->at, '"', (size_t)(reader->end - reader->at));
        if (quote == NULL) {
            return "opens a double quote that is never closed";
        }
        reader->at = quote + 1;
        if (reader->at == reader->end || *reader->at != '"') {
            break;
        }
    }
    field->text = (struct slice){start, (size_t)(reader->at - 1 - start)};
    field->text = has_doubled ? undouble(field->text, reader->arena) : field->text;
    return at_line_end(reader) || at_separator(reader) ? NULL : "goes on after its closing quote. Check `separator`";
}

static struct value *read_row(struct reader *reader, size_t *count) {
    struct value *row = value_create(reader->arena, VALUE_OBJECT);
    reader->row_number++;
    for (*count = 1;; (*count)++) {
        struct value *field = value_create(reader->arena, VALUE_TEXT);
        bool is_quoted = reader->at < reader->end && *reader->at == '"';
        const char *fault = is_quoted ? read_quoted(reader, field) : read_plain(reader, field);
        if (fault == NULL && (*count > LIMIT_FIELDS || ++reader->value_count > LIMIT_VALUES)) {
            fault = "is past the limit on fields in a row, or on values in a record";
        }
        if (fault != NULL) {
            error_fill(reader->err, ERROR_BAD_RECORD, "CSV row %zu, field %zu %s", reader->row_number, *count, fault);
            return NULL;
        }
        value_append(row, field);
        if (!at_separator(reader)) {
            skip_line_end(reader);
            return row;
        }
        reader->at += reader->separator.length;
    }
}

static struct slice *read_names(const struct format_settings *settings, struct reader *reader, size_t *count) {
    *count = settings->columns.count;
    const struct value *header = *count == 0 ? read_row(reader, count) : NULL;
    if (settings->columns.count == 0 && header == NULL) {
        return NULL;
    }
    struct slice *names = arena_allocate(reader->arena, *count * sizeof *names);
    const struct value *field = header != NULL ? header->children.first : NULL;
    for (size_t i = 0; i < *count; i++) {
        names[i] = field != NULL ? slice_trim(field->text) : slice_of(settings->columns.items[i]);
        field = field != NULL ? field->next : NULL;
        if (names[i].length > MOST_NAME_BYTES) {
            error_fill(reader->err, ERROR_BAD_RECORD, "the name of CSV field %zu is past the limit of %d bytes", i + 1,
                       MOST_NAME_BYTES);
            return NULL;
        }
    }
    return names;
}

struct value *csv_parse(const struct format_settings *settings, struct slice text, struct arena *arena,
                        struct error *err) {
    struct reader reader = {
        .at = text.bytes,
        .end = text.bytes + text.length,
        .separator = separator_of(settings),
        .null_text = slice_of(settings->null_text),
        .arena = arena,
        .err = err,
    };
    size_t name_count = 0;
    const struct slice *names = read_names(settings, &reader, &name_count);
    if (names == NULL) {
        return NULL;
    }
    struct value rows = {.kind = VALUE_ARRAY};
    while (reader.at < reader.end) {
        if (name_count > 1 && at_line_end(&reader)) {
            skip_line_end(&reader);
            continue;
        }
        size_t count = 0;
        struct value *row = read_row(&reader, &count);
        if (row == NULL) {
            return NULL;
        }
        if (count != name_count) {
            error_fill(err, ERROR_BAD_RECORD,
                       "CSV row %zu has %zu fields, but there are %zu columns. Check `columns` and `separator`",
                       reader.row_number, count, name_count);
            return NULL;
        }
        const struct slice *name = names;
        for (struct value *field = row->children.first; field != NULL; field = field->next) {
            field->name = *name++;
        }
        value_append(&rows, row);
    }
    if (rows.children.first == NULL) {
        error_fill(err, ERROR_BAD_RECORD, "the CSV record holds no row%s",
                   settings->columns.count == 0 ? " below its first line. List the names in `columns`" : "");
    }
    return rows.children.first;
}

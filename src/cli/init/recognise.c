#include "cli/init/recognise.h"

#include "base/text.h"
#include "format/connect.h"
#include "format/framed.h"

enum {
    FORMAT_COUNT = FORMAT_OGG + 1
};

static bool has(const struct value *object, const char *name) {
    return value_member(object, slice_of(name)) != NULL;
}

static enum format_type classify_document(const struct value *document, enum format_type plain) {
    const struct value *data = value_member(document, SLICE("data"));
    bool names_table = has(document, "database") && has(document, "table") && has(document, "type");
    bool has_image = has(document, "before") || has(document, "after");
    if ((has(document, "op") && has_image) || (has(document, "source") && has(document, "ddl")) ||
        has(document, "__deleted")) {
        return FORMAT_DEBEZIUM;
    }
    if (has(document, "op_type") && has(document, "table")) {
        return FORMAT_OGG;
    }
    if (names_table && (has(document, "isDdl") || (data != NULL && data->kind == VALUE_ARRAY))) {
        return FORMAT_CANAL;
    }
    return names_table && has(document, "ts") && (data != NULL || has(document, "sql")) ? FORMAT_MAXWELL : plain;
}

/* The fields in the first line, with separators inside quotes passed over. */
static size_t count_fields(struct slice text, char separator) {
    size_t count = 1;
    bool is_quoted = false;
    for (size_t at = 0; at < text.length && (is_quoted || text.bytes[at] != '\n'); at++) {
        is_quoted ^= text.bytes[at] == '"';
        count += !is_quoted && text.bytes[at] == separator;
    }
    return count;
}

/* The separator that gives most records the same number of fields, more than one. */
static char find_separator(const struct sample *sample, size_t *field_count) {
    enum {
        MOST_FIELDS = 1000
    };
    char best = '\0';
    size_t most_votes = sample->count / 2;
    for (const char *separator = "\t;|,"; *separator != '\0'; separator++) {
        size_t votes[MOST_FIELDS] = {0};
        for (size_t i = 0; i < sample->count; i++) {
            size_t count = count_fields(sample->records[i].value, *separator);
            if (count > 1 && count < MOST_FIELDS && ++votes[count] > most_votes) {
                most_votes = votes[count];
                best = *separator;
                *field_count = count;
            }
        }
    }
    return best;
}

struct classifier {
    struct framed *framed;
    struct connect_reader connect;
    struct arena arena;
    bool has_registry;
};

/* FORMAT_AUTO stands for bytes that make no sense, and FORMAT_TEXT for any text that is not JSON. */
static bool classify(struct classifier *classifier, const struct record *record, enum format_type *type,
                     struct error *err) {
    struct framed_result framed = {.json = record->value};
    *type = FORMAT_AUTO;
    if (framed_recognises(record, FRAMED_VALUE) && classifier->has_registry) {
        if (!framed_decode(classifier->framed, record, &classifier->arena, &framed, err)) {
            return err->kind == ERROR_BAD_RECORD;
        }
    } else if (framed.json.length > 5 && framed.json.bytes[0] == 0 && framed.json.bytes[5] == '{') {
        framed.json = slice_from(framed.json, 5);
    }
    if (framed.value != NULL) {
        *type = classify_document(framed.value, framed.is_protobuf ? FORMAT_PROTOBUF : FORMAT_AVRO);
        return true;
    }
    bool is_wrapped = false;
    const struct value *document =
        connect_parse(&classifier->connect, framed.json, &classifier->arena, &is_wrapped, err);
    if (document != NULL && (document->kind == VALUE_OBJECT || document->kind == VALUE_ARRAY)) {
        *type = classify_document(document, FORMAT_JSON);
    } else if (text_is_utf8(record->value) && !framed_recognises(record, FRAMED_VALUE)) {
        *type = FORMAT_TEXT;
    }
    return true;
}

static bool vote(const struct job *job, const struct sample *sample, size_t votes[FORMAT_COUNT], struct error *err) {
    struct classifier classifier = {.framed = framed_create(job, FRAMED_VALUE, err),
                                    .has_registry = job->kafka.schema_registry.url != NULL};
    bool is_well = classifier.framed != NULL;
    for (size_t i = 0; is_well && i < sample->count; i++) {
        enum format_type type = FORMAT_AUTO;
        if (sample->records[i].value.length > 0) {
            is_well = classify(&classifier, &sample->records[i], &type, err);
            votes[type]++;
        }
        arena_reset(&classifier.arena);
    }
    framed_destroy(classifier.framed);
    arena_release(&classifier.connect.schemas.arena);
    arena_release(&classifier.arena);
    return is_well;
}

static bool choose_type(struct job *job, const struct sample *sample, struct error *err) {
    size_t votes[FORMAT_COUNT] = {0};
    if (!vote(job, sample, votes, err)) {
        return false;
    }
    enum format_type best = FORMAT_AUTO;
    for (enum format_type type = FORMAT_TEXT; type < (enum format_type)FORMAT_COUNT; type++) {
        best = votes[type] > 0 && votes[type] >= votes[best] ? type : best;
    }
    job->format.type = best;
    if (best != FORMAT_AUTO) {
        return true;
    }
    if (votes[FORMAT_AUTO] == 0) {
        return error_set(err, ERROR_SETUP,
                         "the sample has only null or empty values, which show no columns. Raise --limit.");
    }
    return error_set(
        err, ERROR_SETUP,
        "the records are not UTF-8 text. For Avro or Protobuf, give --schema-registry, or --format and --schema-file.");
}

static bool has_several_lines(const struct sample *sample, char separator) {
    for (size_t i = 0; i < sample->count; i++) {
        struct slice text = slice_trim(sample->records[i].value);
        const char *end = text.length > 0 ? memchr(text.bytes, '\n', text.length) : NULL;
        if (text.length > 0 && (end == NULL || count_fields(slice_from(text, (size_t)(end + 1 - text.bytes)),
                                                            separator) != count_fields(text, separator))) {
            return false;
        }
    }
    return true;
}

bool recognise_format(struct job *job, const struct sample *sample, struct draft *draft, struct error *err) {
    struct format_settings *format = &job->format;
    bool is_given = format->type != FORMAT_AUTO;
    if (!is_given && !choose_type(job, sample, err)) {
        return false;
    }
    if (format->type != FORMAT_CSV && (is_given || format->type != FORMAT_TEXT)) {
        return true;
    }
    size_t field_count = 1;
    char separator = find_separator(sample, &field_count);
    if (separator == '\0' && !is_given) {
        return true;
    }
    format->type = FORMAT_CSV;
    format->separator = arena_format(&draft->arena, "%c", separator != '\0' ? separator : ',');
    /* Without `columns`, each record's first line names them. */
    if (format->columns.count == 0 && !has_several_lines(sample, *format->separator)) {
        for (size_t i = 1; i <= field_count; i++) {
            draft_append(draft, &format->columns, arena_format(&draft->arena, "column%zu", i));
        }
        draft_note(draft, "CSV names no columns. Rename them here and in the table, or run init again with --columns.");
    }
    return true;
}

#include "init/recognise.h"

#include "base/text.h"
#include "format/connect/connect.h"
#include "format/decoder.h"
#include "format/envelope.h"
#include "format/key.h"
#include "format/registry/framed.h"

enum {
    FORMAT_COUNT = FORMAT_OGG + 1
};

static enum format_type classify_document(const struct value *document, enum format_type plain) {
    const struct envelope *envelope = envelope_of(document->kind == VALUE_ARRAY ? document->children.first : document);
    return envelope != NULL && envelope->format != FORMAT_AUTO ? envelope->format : plain;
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
    struct connect_parser connect;
    struct arena arena;
    bool has_registry;
};

/* FORMAT_AUTO stands for bytes that make no sense, and FORMAT_TEXT for any text that is not JSON. */
static bool classify(struct classifier *classifier, const struct record *record, enum format_type *type,
                     struct error *err) {
    struct slice json = record->value;
    *type = FORMAT_AUTO;
    if (framed_recognises(record, FRAMED_VALUE) && classifier->has_registry) {
        struct framed_result framed;
        if (!framed_decode(classifier->framed, record, &classifier->arena, &framed, err)) {
            return err->kind == ERROR_BAD_RECORD;
        }
        *type = classify_document(framed.value, framed.format);
        return true;
    }
    if (json.length > 5 && json.bytes[0] == 0 && json.bytes[5] == '{') {
        json = slice_from(json, 5);
    }
    bool is_wrapped = false;
    const struct value *document = connect_parse(&classifier->connect, json, &classifier->arena, &is_wrapped, err);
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
    connect_parser_release(&classifier.connect);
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
    if (framed_is_apicurios(&sample->records[0], FRAMED_VALUE)) {
        framed_refuse_apicurios(FRAMED_VALUE, err);
        err->kind = ERROR_SETUP;
        return false;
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

/* With a registry, a key of that length may be framed. Then it can be decoded. */
static bool stays_bytes(const struct job *job, const struct record *record) {
    struct error err = {0};
    struct arena arena = {0};
    const struct value *key = NULL;
    struct decoder *decoder = decoder_create(job, &err);
    bool is_bytes = decoder != NULL &&
                    (decoder_decode_key(decoder, record, &arena, &key, &err) ? key != NULL && key->kind == VALUE_BYTES
                                                                             : err.kind == ERROR_BAD_RECORD);
    decoder_destroy(decoder);
    arena_release(&arena);
    return is_bytes;
}

/* Binary numbers all have one length, and few of them could be text. */
static enum format_type recognise_keys(const struct job *job, const struct sample *sample) {
    const struct record *binary = NULL;
    size_t length = 0;
    for (const struct record *record = sample->records; record < sample->records + sample->count; record++) {
        if (record->key.bytes == NULL) {
            continue;
        }
        if (key_integer_format(record->key) == FORMAT_AUTO || (length != 0 && length != record->key.length)) {
            return FORMAT_AUTO;
        }
        length = record->key.length;
        binary = key_seems_integer(record->key) ? record : binary;
    }
    return binary != NULL && stays_bytes(job, binary) ? key_integer_format(binary->key) : FORMAT_AUTO;
}

bool recognise_format(struct job *job, const struct sample *sample, struct draft *draft, struct error *err) {
    struct format_settings *format = &job->format;
    bool is_given = format->type != FORMAT_AUTO;
    if (!is_given && !choose_type(job, sample, err)) {
        return false;
    }
    job->key_format.type = recognise_keys(job, sample);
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
            draft_extend_list(draft, &format->columns, arena_format(&draft->arena, "column%zu", i));
        }
        draft_note(draft, "CSV names no columns. Rename them here and in the table, or run init again with --columns.");
    }
    return true;
}

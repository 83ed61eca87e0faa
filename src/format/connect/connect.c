#include "format/connect/connect.h"

#include "format/connect/schema.h"
#include "format/json.h"

/* Connect's schemas always say whether they are optional or list fields; a JSON Schema does neither. */
static bool is_connect_schema(const struct value *schema) {
    return schema->kind == VALUE_NULL || (value_member_text(schema, SLICE("type")).bytes != NULL &&
                                          (value_member(schema, SLICE("optional")) != NULL ||
                                           value_member(schema, SLICE("fields")) != NULL || value_count(schema) == 1));
}

static bool skip(struct slice *text, struct slice expected) {
    size_t at = 0;
    while (at < text->length && text->bytes[at] == ' ') {
        at++;
    }
    if (text->length - at < expected.length || memcmp(text->bytes + at, expected.bytes, expected.length) != 0) {
        return false;
    }
    *text = (struct slice){text->bytes + at + expected.length, text->length - at - expected.length};
    return true;
}

/* Cuts the layout that Connect itself writes. If both pieces turn out to be JSON, then the whole was. */
static bool split(struct slice text, struct slice *schema, struct slice *payload) {
    const struct slice marker = SLICE("\"payload\":");
    if (!skip(&text, SLICE("{\"schema\":")) || text.length == 0 || text.bytes[text.length - 1] != '}') {
        return false;
    }
    const char *found = memmem(text.bytes, text.length, marker.bytes, marker.length);
    if (found == NULL) {
        return false;
    }
    size_t before = (size_t)(found - text.bytes);
    *payload = (struct slice){found + marker.length, text.length - before - marker.length - 1};
    while (before > 0 && text.bytes[before - 1] == ' ') {
        before--;
    }
    *schema = (struct slice){text.bytes, before > 0 ? before - 1 : 0};
    return before > 0 && text.bytes[before - 1] == ',';
}

/* NULL when the text is no schema; the slow way then finds out why. */
static const struct connect_schema *find_schema(struct connect_parser *parser, struct slice text, struct arena *arena) {
    const struct connect_schema *schema = name_index_find(&parser->schemas.index, text);
    if (schema != NULL) {
        return schema;
    }
    struct error ignored;
    const struct value *source = json_parse(text, arena, &ignored);
    if (source == NULL || !is_connect_schema(source)) {
        return NULL;
    }
    schema = connect_schema_compile(source, parser->is_debezium, &parser->schemas.arena, &ignored);
    if (schema != NULL) {
        name_cache_add(&parser->schemas, text, schema);
    }
    return schema;
}

static bool unwrap(const struct connect_parser *parser, struct value *document, struct arena *arena, bool *is_wrapped,
                   struct error *err) {
    if (document->kind != VALUE_OBJECT || document->children.first == NULL ||
        document->children.first->next != document->children.last) {
        return true;
    }
    const struct value *source = value_member(document, SLICE("schema"));
    const struct value *payload = value_member(document, SLICE("payload"));
    if (source == NULL || payload == NULL || !is_connect_schema(source)) {
        return true;
    }
    *is_wrapped = true;
    const struct connect_schema *schema = connect_schema_compile(source, parser->is_debezium, arena, err);
    value_replace(document, payload);
    return schema != NULL && connect_schema_apply(schema, document, arena, err);
}

static bool unwrap_cloud_data(const struct connect_parser *parser, struct value *document, struct arena *arena,
                              struct error *err) {
    struct value *data = (struct value *)value_member(document, SLICE("data"));
    bool is_wrapped = false;
    return data == NULL || value_member(document, SLICE("specversion")) == NULL ||
           unwrap(parser, data, arena, &is_wrapped, err);
}

void connect_parser_release(struct connect_parser *parser) {
    arena_release(&parser->schemas.arena);
    json_layout_release(&parser->layout);
}

static struct value *parse_record(struct connect_parser *parser, struct slice text, bool has_lines, struct arena *arena,
                                  struct error *err) {
    struct value *documents = json_layout_read(&parser->layout, text, arena);
    if (documents == NULL && (documents = (has_lines ? json_parse_lines : json_parse)(text, arena, err)) != NULL) {
        json_layout_note_miss(&parser->layout, text, documents);
    }
    return documents;
}

struct value *connect_parse(struct connect_parser *parser, struct slice text, struct arena *arena, bool *is_wrapped,
                            struct error *err) {
    struct slice schema_text;
    struct slice payload_text;
    if (split(text, &schema_text, &payload_text)) {
        const struct connect_schema *schema = find_schema(parser, schema_text, arena);
        struct value *payload = schema != NULL ? parse_record(parser, payload_text, false, arena, err) : NULL;
        if (payload != NULL) {
            *is_wrapped = true;
            return connect_schema_apply(schema, payload, arena, err) ? payload : NULL;
        }
    }
    *is_wrapped = false;
    struct value *documents = parse_record(parser, text, true, arena, err);
    for (struct value *document = documents; document != NULL; document = document->next) {
        if (!unwrap(parser, document, arena, is_wrapped, err) ||
            (parser->is_debezium && !unwrap_cloud_data(parser, document, arena, err))) {
            return NULL;
        }
    }
    return documents;
}

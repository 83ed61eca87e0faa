#include "format/connect.h"

#include "format/encoding.h"
#include "format/event.h"
#include "format/json.h"
#include "format/logical.h"

struct schema {
    struct logical_type logical;
    bool is_bytes;
    struct name_index fields;   /* Of a struct. */
    const struct schema *items; /* Of an array, and the values of a map. */
    const struct schema *keys;  /* Of a map. */
};

struct compiler {
    struct arena *arena;
    bool is_debezium;
    struct error *err;
};

static const struct schema *compile(const struct compiler *compiler, const struct value *source);

static bool compile_fields(const struct compiler *compiler, const struct value *fields, struct schema *schema) {
    if (fields == NULL || fields->kind != VALUE_ARRAY) {
        return true;
    }
    schema->fields = name_index_create(compiler->arena, value_count(fields));
    for (const struct value *field = fields->children.first; field != NULL; field = field->next) {
        struct slice name = value_member_text(field, SLICE("field"));
        const struct schema *compiled = compile(compiler, field);
        if (compiled == NULL) {
            return event_blame_field(name, compiler->err);
        }
        name_index_add(&schema->fields, arena_copy(compiler->arena, name), compiled);
    }
    return true;
}

static bool compile_part(const struct compiler *compiler, const struct value *source, const struct schema **part) {
    return source == NULL || (*part = compile(compiler, source)) != NULL;
}

static const struct schema *compile(const struct compiler *compiler, const struct value *source) {
    struct logical_schema declared = {
        .base = value_member_text(source, SLICE("type")),
        .name = value_member_text(source, SLICE("name")),
        .parameters = value_member(source, SLICE("parameters")),
        .is_debezium = compiler->is_debezium,
    };
    struct schema *schema = arena_zeroed(compiler->arena, 1, sizeof *schema);
    schema->is_bytes = slice_equal(declared.base, SLICE("bytes"));
    bool is_map = slice_equal(declared.base, SLICE("map"));
    bool compiled =
        logical_compile(&declared, compiler->arena, &schema->logical, compiler->err) &&
        compile_fields(compiler, value_member(source, SLICE("fields")), schema) &&
        compile_part(compiler, value_member(source, is_map ? SLICE("values") : SLICE("items")), &schema->items) &&
        compile_part(compiler, is_map ? value_member(source, SLICE("keys")) : NULL, &schema->keys);
    return compiled ? schema : NULL;
}

static bool apply(const struct schema *schema, struct value *value, struct arena *arena, struct error *err);

/* A map whose keys are not strings is an array of pairs. */
static bool apply_to_element(const struct schema *schema, struct value *element, struct arena *arena,
                             struct error *err) {
    if (schema->keys == NULL) {
        return apply(schema->items, element, arena, err);
    }
    if (element->kind != VALUE_ARRAY || value_count(element) != 2) {
        return error_set(err, ERROR_BAD_RECORD, "its schema declares a map, but the value is not one");
    }
    return apply(schema->keys, element->children.first, arena, err) &&
           apply(schema->items, element->children.last, arena, err);
}

/* What the schema does not mention stays as it is. */
static bool apply(const struct schema *schema, struct value *value, struct arena *arena, struct error *err) {
    if (schema == NULL) {
        return true;
    }
    if (value->kind == VALUE_TEXT && schema->is_bytes) {
        if (!base64_decode(value->text, arena, &value->text)) {
            return error_set(err, ERROR_BAD_RECORD, "its schema declares bytes, but the value is not base64");
        }
        value->kind = VALUE_BYTES;
    } else if (value->kind == VALUE_OBJECT) {
        for (struct value *member = value->children.first; member != NULL; member = member->next) {
            const struct schema *own =
                schema->keys != NULL ? schema->items : name_index_find(&schema->fields, member->name);
            if (!apply(own, member, arena, err)) {
                return event_blame_field(member->name, err);
            }
        }
    } else if (value->kind == VALUE_ARRAY) {
        for (struct value *element = value->children.first; element != NULL; element = element->next) {
            if (!apply_to_element(schema, element, arena, err)) {
                return false;
            }
        }
    }
    return logical_apply(&schema->logical, value, arena, err);
}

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
static const struct schema *find_schema(struct connect_reader *reader, struct slice text, struct arena *arena) {
    const struct schema *schema = name_index_find(&reader->schemas.index, text);
    if (schema != NULL) {
        return schema;
    }
    struct error ignored;
    const struct value *source = json_parse(text, arena, &ignored);
    if (source == NULL || !is_connect_schema(source)) {
        return NULL;
    }
    schema = compile(&(struct compiler){&reader->schemas.arena, reader->is_debezium, &ignored}, source);
    if (schema != NULL) {
        name_cache_add(&reader->schemas, text, schema);
    }
    return schema;
}

static bool unwrap(const struct connect_reader *reader, struct value *document, struct arena *arena, bool *is_wrapped,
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
    const struct schema *schema = compile(&(struct compiler){arena, reader->is_debezium, err}, source);
    value_replace(document, payload);
    return schema != NULL && apply(schema, document, arena, err);
}

struct value *connect_parse(struct connect_reader *reader, struct slice text, struct arena *arena, bool *is_wrapped,
                            struct error *err) {
    struct slice schema_text;
    struct slice payload_text;
    if (split(text, &schema_text, &payload_text)) {
        const struct schema *schema = find_schema(reader, schema_text, arena);
        struct value *payload = schema != NULL ? json_parse(payload_text, arena, err) : NULL;
        if (payload != NULL) {
            *is_wrapped = true;
            return apply(schema, payload, arena, err) ? payload : NULL;
        }
    }
    *is_wrapped = false;
    struct value *documents = json_parse_lines(text, arena, err);
    for (struct value *document = documents; document != NULL; document = document->next) {
        if (!unwrap(reader, document, arena, is_wrapped, err)) {
            return NULL;
        }
    }
    return documents;
}

#include "support/decoder_fuzzing.h"

#include "base/text.h"
#include "format/json.h"

/* Outside its quoted labels a type has only words, digits and brackets, so it cannot add to a statement. */
static void check_sql_type(const char *sql_type) {
    bool in_label = false;
    int depth = 0;
    for (const char *at = sql_type; *at != '\0'; at++) {
        INVARIANT(*at != '\\');
        if (*at == '\'') {
            in_label = !in_label;
        } else if (!in_label) {
            depth += (*at == '(') - (*at == ')');
            INVARIANT(strchr("abcdefghijklmnopqrstuvwxyz0123456789() ", *at) != NULL || (*at == ',' && depth == 1));
        }
    }
    INVARIANT(!in_label && depth == 0);
}

static void check_value(const struct value *value) {
    INVARIANT(text_is_utf8(value->name));
    INVARIANT(value->kind != VALUE_TEXT || (value->text.bytes != NULL && text_is_utf8(value->text)));
    INVARIANT(value->kind != VALUE_NUMBER || json_is_number(value->text));
    if (value->kind >= VALUE_DATE && value->kind <= VALUE_TIME) {
        INVARIANT(value->time.nanoseconds >= 0 && value->time.nanoseconds < 1000000000);
    }
    if (value->sql_type != NULL) {
        check_sql_type(value->sql_type);
    }
    if (value->kind == VALUE_ARRAY || value->kind == VALUE_OBJECT) {
        for (const struct value *child = value->children.first; child != NULL; child = child->next) {
            check_value(child);
        }
    }
}

void decoder_fuzz_check(const struct value *value) {
    if (value != NULL) {
        struct buffer json = {0};
        check_value(value);
        value_write_json(value, &json);
        buffer_release(&json);
    }
}

static void check_change(const struct change *change) {
    bool has_row = change->op == CHANGE_ROW || change->op == CHANGE_SNAPSHOT || change->op == CHANGE_INSERT ||
                   change->op == CHANGE_UPDATE;
    INVARIANT(has_row ? change->after != NULL && change->after->kind == VALUE_OBJECT : change->after == NULL);
    INVARIANT(change->before == NULL || change->before->kind == VALUE_OBJECT);
    decoder_fuzz_check(change->after);
    decoder_fuzz_check(change->before);
    decoder_fuzz_check(change->key_names);
}

void decoder_fuzz(const struct format_settings *format, const uint8_t *data, size_t size) {
    static struct arena arena;
    struct job job = {.format = *format};
    struct record record = {.topic = "cdc.shop.orders", .value = {(const char *)data, size}};
    const uint8_t *tab = size > 0 ? memchr(data, '\t', size) : NULL;
    if (tab != NULL) {
        record.key = (struct slice){(const char *)data, (size_t)(tab - data)};
        record.value = slice_from(record.value, record.key.length + 1);
    }
    struct error err = {0};
    struct decoder *decoder = decoder_create(&job, &err);
    INVARIANT(decoder != NULL);
    /* The second time, schemas come from the cache. */
    bool outcomes[2];
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        struct change *changes = NULL;
        outcomes[i] = decoder_decode(decoder, &record, &arena, &changes, &err);
        INVARIANT(outcomes[i] || (err.kind == ERROR_BAD_RECORD && changes == NULL));
        for (const struct change *change = changes; change != NULL; change = change->next) {
            check_change(change);
        }
    }
    INVARIANT(outcomes[0] == outcomes[1]);
    const struct value *key = NULL;
    INVARIANT(decoder_decode_key(decoder, &record, &arena, &key, &err));
    decoder_fuzz_check(key);
    decoder_destroy(decoder);
    arena_reset(&arena);
}

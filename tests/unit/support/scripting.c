#include "support/scripting.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/json.h"

bool scripting_open(struct scripting *scripting, const char *transform) {
    static const struct record_header headers[] = {{{"trace", 5}, {"t-1", 3}}, {{"empty", 5}, {NULL, 0}}};
    *scripting = (struct scripting){
        .job = {.time_zone = "Europe/Paris", .format.type = FORMAT_JSON, .sinks = scripting->sinks, .sink_count = 2},
        .sinks = {{.name = "a"}, {.name = "b"}},
        .record = {.topic = "orders",
                   .partition = 3,
                   .offset = 42,
                   .timestamp_ms = 1500,
                   .key = SLICE("{\"id\":7}"),
                   .headers = headers,
                   .header_count = COUNT_OF(headers)}};
    char path[] = P_tmpdir "/transform-XXXXXX.lua";
    if (transform != NULL) {
        int file = mkstemps(path, 4);
        INVARIANT(file >= 0 && write(file, transform, strlen(transform)) >= 0 && close(file) == 0);
        scripting->job.transform = arena_copy_text(&scripting->arena, path);
    }
    scripting->script = script_create(&scripting->job, &scripting->err);
    if (transform != NULL) {
        unlink(path);
    }
    return scripting->script != NULL;
}

void scripting_close(struct scripting *scripting) {
    script_destroy(scripting->script);
    arena_release(&scripting->arena);
    buffer_release(&scripting->text);
}

static void swap_quotes(char *text, char from, char to) {
    while ((text = strchr(text, from)) != NULL) {
        *text = to;
    }
}

struct value *scripting_parse(struct scripting *scripting, const char *json) {
    char *text = (char *)arena_copy_text(&scripting->arena, json);
    swap_quotes(text, '\'', '"');
    struct value *value = json_parse(slice_of(text), &scripting->arena, &scripting->err);
    INVARIANT(value != NULL);
    return value;
}

static const char *finish(struct scripting *scripting, bool is_done) {
    if (!is_done) {
        buffer_format(&scripting->text, "%s: %s", scripting->err.kind == ERROR_BAD_RECORD ? "bad" : "setup",
                      scripting->err.message);
    }
    if (scripting->text.length > 0) {
        swap_quotes(scripting->text.bytes, '"', '\'');
    }
    return buffer_text(&scripting->text);
}

const char *scripting_evaluate(struct scripting *scripting, const char *expression, const struct value *row) {
    buffer_truncate(&scripting->text, 0);
    const struct script_expression *code =
        script_compile(scripting->script, "job.yaml:12", expression, &scripting->err);
    struct script_input input = {&scripting->record, &(struct change){.after = row},
                                 decoder_create(&scripting->job, &scripting->err)};
    const struct value *result = NULL;
    bool is_done =
        code != NULL && script_evaluate(scripting->script, code, &input, &scripting->arena, &result, &scripting->err);
    if (is_done && result != NULL) {
        value_write_json(result, &scripting->text);
    } else if (is_done) {
        buffer_append_text(&scripting->text, "absent");
    }
    decoder_destroy(input.decoder);
    return finish(scripting, is_done);
}

const char *scripting_transform(struct scripting *scripting, const struct change *change) {
    static const char *const ops[] = {"row", "tombstone", "snapshot", "insert", "update", "delete", "truncate", "ddl"};
    struct buffer *text = &scripting->text;
    buffer_truncate(text, 0);
    struct change *made = NULL;
    bool is_done = script_transform(scripting->script, &(struct script_input){&scripting->record, change, NULL},
                                    &scripting->arena, &made, &scripting->err);
    for (; is_done && made != NULL; made = made->next) {
        buffer_format(text, "%.*s:%s ", SLICE_ARGS(made->sink), ops[made->op]);
        if (made->before != NULL) {
            value_write_json(made->before, text);
            buffer_append_byte(text, '>');
        }
        if (made->after != NULL) {
            value_write_json(made->after, text);
        }
        buffer_append_text(text, made->next != NULL ? "; " : "");
    }
    return finish(scripting, is_done);
}

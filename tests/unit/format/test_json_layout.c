/* A layout gives just what the parser gives, or leaves the text to it. */
#include <stdlib.h>

#include "format/json.h"
#include "format/json_layout.h"
#include "support/decoding.h"

static struct arena arena;
static struct json_layout layout;

static const char *const examples[] = {
    "{\"id\":12,\"name\":\"ann\",\"price\":-0.50,\"ok\":true}",
    "{\"a\": 1234567890123, \"b\": {\"c\": null, \"d\": {}, \"\": \"茶\"}, \"a\": \"a longer piece of text\"}\n",
    "{\n\t\"one\" :false ,\r\n\t\"two\":\"\"\n}",
    "{\"n\":10}",
    "{\"a name that is longer than two words\":\"! #\"}",
    "{\"just sixteen\":\"past the first block comes 茶, and then another block\",\"n\":-12345678901234567.5}",
};

static const char *as_text(const struct value *value) {
    struct buffer text = {0};
    value_write_json(value, &text);
    return arena_take_text(&arena, &text);
}

static void offer(const char *example) {
    struct error err;
    const struct value *document = json_parse(slice_of(example), &arena, &err);
    assert_non_null(document);
    json_layout_note_miss(&layout, slice_of(example), document);
}

static void learn(const char *example) {
    layout.miss_count = 0;
    offer(example);
}

static const char *read_by_layout(const char *text) {
    const struct value *document = json_layout_read(&layout, slice_of(text), &arena);
    return document != NULL ? as_text(document) : "left";
}

static int forget(void **state) {
    (void)state;
    json_layout_release(&layout);
    layout = (struct json_layout){0};
    arena_release(&arena);
    return 0;
}

static void any_plain_value_may_stand_for_another(void **state) {
    (void)state;
    assert_string_equal(read_by_layout(examples[0]), "left");
    learn(examples[0]);
    const char *other = "{\"id\":null,\"name\":100000000000000000000.25,\"price\":\"é\",\"ok\":0}";
    assert_string_equal(read_by_layout(other), other);
}

static void all_else_is_left_to_the_parser(void **state) {
    (void)state;
    static const char *const texts[] = {"{\"n\":1e3}",       "{\"n\":012}",    "{\"n\":-}  ", "{\"n\":1.}",
                                        "{\"n\":\"\\n\"}",   "{\"n\":\"\t\"}", "{\"n\":[1]}", "{\"n\":\"\xC3\"}",
                                        "{\"n\":10}{}",      "{\"m\":10}",     "{\"n\":nul}", "{\"n\":1000",
                                        "{\"n\":1,\"m\":2}", "{\"n\":\"100}"};
    learn("{\"n\":10}");
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_string_equal(read_by_layout(texts[i]), "left");
    }
}

static void a_record_that_is_not_plain_teaches_nothing(void **state) {
    (void)state;
    static const char *const texts[] = {"{\"n\":1e3,\"m\":1}", "{\"\\u006e\":1,\"m\":1}", "{\"n\":[],\"m\":1}",
                                        "{\"n\":\"\\\"\",\"m\":1}", "[{\"n\":1,\"m\":1}]"};
    learn("{\"n\":10}");
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        learn(texts[i]);
        assert_string_equal(read_by_layout(texts[i]), "left");
        assert_string_equal(read_by_layout("{\"n\":11}"), "{\"n\":11}");
    }
}

static void a_text_of_any_length_is_read_whole_or_left(void **state) {
    (void)state;
    learn("{\"n\":\"\"}");
    for (int length = 16 << 10; length <= (16 << 10) + 1; length++) {
        const char *text = arena_format(&arena, "{\"n\":\"%*s\"}", length - 8, "");
        assert_string_equal(read_by_layout(text), length == 16 << 10 ? text : "left");
    }
    assert_false(json_layout_fill(&layout, SLICE("{\"n\":1}\0")));
    assert_false(json_layout_fill(&layout, (struct slice){0}));
}

static void a_new_layout_is_learned_in_time(void **state) {
    (void)state;
    learn(examples[3]);
    offer(examples[0]);
    assert_string_equal(read_by_layout(examples[0]), "left");
    for (int i = 0; i < 100; i++) {
        offer(examples[0]);
    }
    assert_string_equal(read_by_layout(examples[0]), examples[0]);
}

static const void *if_named(const void *wanted, struct slice name) {
    return slice_equal(name, slice_of(wanted)) ? wanted : NULL;
}

static void unwanted_members_are_checked_but_not_given(void **state) {
    (void)state;
    layout = (struct json_layout){.tag_of = if_named, .context = "b"};
    learn("{\"a\":{\"b\":1},\"b\":{\"a\":2},\"c\":3,\"b\":4}");
    assert_string_equal(read_by_layout("{\"a\":{\"b\":5},\"b\":{\"a\":6},\"c\":7,\"b\":8}"),
                        "{\"b\":{\"a\":6},\"b\":8}");
    assert_string_equal(read_by_layout("{\"a\":{\"b\":5},\"b\":{\"a\":6},\"c\":07,\"b\":8}"), "left");
}

static void a_short_integer_comes_with_its_value(void **state) {
    (void)state;
    learn("{\"id\":10}");
    for (int count = 1; count <= 18; count++) {
        for (int sign = 0; sign < 2; sign++) {
            const char *text = arena_format(&arena, "{\"id\":%.*s}", count + sign, &"-918273645091827364"[1 - sign]);
            assert_true(json_layout_fill(&layout, slice_of(text)));
            assert_int_equal(layout.cells[0].is_whole, count <= 16);
            assert_true(count > 16 || layout.cells[0].whole == strtoll(text + 6, NULL, 10));
        }
    }
    assert_true(json_layout_fill(&layout, SLICE("{\"id\":1.0}")) && !layout.cells[0].is_whole);
    assert_true(json_layout_fill(&layout, SLICE("{\"id\":\"1\"}")) && !layout.cells[0].is_whole);
}

static void damage(struct buffer *text, unsigned *seed) {
    static const char *const pieces[] = {"",  "0", "7",  "-", ".",    "e",    "\"", "\\",   ",",    ":",       "{",
                                         "}", "[", "\n", " ", "true", "null", "é",  "\xC3", "\x7F", "12345678"};
    size_t at = (size_t)rand_r(seed) % (text->length + 1);
    struct slice rest = arena_copy(&arena, slice_from(buffer_slice(text), at + (size_t)rand_r(seed) % 3));
    buffer_truncate(text, at);
    buffer_append_text(text, pieces[(size_t)rand_r(seed) % COUNT_OF(pieces)]);
    buffer_append(text, rest);
}

/* Each text has an allocation of just its size, so that a read past it is caught. */
static void damaged_records_are_read_as_the_parser_reads_them(void **state) {
    (void)state;
    unsigned seed = 1;
    size_t read_count = 0;
    struct buffer text = {0};
    for (size_t round = 0; round < 60000; round++) {
        const char *example = examples[round % COUNT_OF(examples)];
        arena_reset(&arena);
        buffer_truncate(&text, 0);
        buffer_append_text(&text, example);
        damage(&text, &seed);
        struct error err;
        bool learns_damage = round % 3 == 0 && json_parse(buffer_slice(&text), &arena, &err) != NULL;
        learn(learns_damage ? buffer_text(&text) : example);
        if (round % 2 == 0) {
            damage(&text, &seed);
        }
        char *exact = memcpy(memory_allocate(text.length, 1), buffer_text(&text), text.length);
        const struct value *document = json_layout_read(&layout, (struct slice){exact, text.length}, &arena);
        assert_int_equal(json_layout_fill(&layout, (struct slice){exact, text.length}),
                         document != NULL && !layout.has_objects);
        if (document != NULL) {
            const struct value *parsed = json_parse(buffer_slice(&text), &arena, &err);
            assert_string_equal(as_text(document), parsed != NULL ? as_text(parsed) : err.message);
            read_count++;
        }
        free(exact);
    }
    buffer_release(&text);
    assert_true(read_count > 3000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(any_plain_value_may_stand_for_another, forget),
        cmocka_unit_test_teardown(all_else_is_left_to_the_parser, forget),
        cmocka_unit_test_teardown(a_record_that_is_not_plain_teaches_nothing, forget),
        cmocka_unit_test_teardown(a_text_of_any_length_is_read_whole_or_left, forget),
        cmocka_unit_test_teardown(a_new_layout_is_learned_in_time, forget),
        cmocka_unit_test_teardown(unwanted_members_are_checked_but_not_given, forget),
        cmocka_unit_test_teardown(a_short_integer_comes_with_its_value, forget),
        cmocka_unit_test_teardown(damaged_records_are_read_as_the_parser_reads_them, forget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Only the parser ever judges names and structure. A plain value is true, false, null, a number with no exponent, or a
 * string with no escape; any of them may stand where another did. A layout has no arrays. */
#include "format/json_layout.h"

#include "base/text.h"
#include "base/word.h"
#include "value/limits.h"

enum {
    WORD_BYTES = sizeof(uint64_t),
    MOST_BYTES = 16 << 10, /* Of the text that is remembered. */
    MISSES_PER_LESSON = 64
};

#define UNWANTED UINT32_MAX

struct json_place {
    struct slice gap;    /* From the value before, or from that one's start if it is an object. */
    uint32_t name_start; /* In the gap. */
    uint32_t name_bytes;
    uint32_t node; /* These two are places among the wanted values. The document's is 0. */
    uint32_t parent;
    bool is_object;
};

/* Past the end come NULs. The text is at least a word long. */
static inline uint64_t word_at(const char *at, const char *end) {
    if (end - at >= WORD_BYTES) {
        return word_load(at);
    }
    return at < end ? word_load(end - WORD_BYTES) >> 8 * (WORD_BYTES - (end - at)) : 0;
}

static inline const char *skip_digits(const char *at, const char *end) {
    for (;; at += WORD_BYTES) {
        uint64_t marks = word_mark_non_digits(word_at(at, end));
        if (marks != 0) {
            return at + (unsigned)__builtin_ctzll(marks) / 8;
        }
    }
}

/* Each gives the end of what it has read, or NULL. */
static inline const char *read_string(const char *start, const char *end, struct value *value) {
    uint64_t all = 0;
    const char *at = start;
    for (uint64_t marks = 0; marks == 0;) {
        uint64_t word = word_at(at, end);
        marks = word_mark_equal(word, '"') | word_mark_equal(word, '\\') | word_mark_below(word, ' ');
        at += marks != 0 ? (unsigned)__builtin_ctzll(marks) / 8 : WORD_BYTES;
        all |= word;
    }
    value->kind = VALUE_TEXT;
    value->text = (struct slice){start, (size_t)(at - start)};
    return at < end && *at == '"' && ((all & word_of_each(0x80)) == 0 || text_is_utf8(value->text)) ? at + 1 : NULL;
}

/* No gap starts with an exponent. */
static inline const char *read_number(const char *start, const char *end, struct value *value) {
    const char *digits = start;
    const char *at = skip_digits(digits, end);
    if (at == start && *start == '-') {
        at = skip_digits(++digits, end);
    }
    if (at == digits || at == end || (*digits == '0' && at > digits + 1)) {
        return NULL;
    }
    if (*at == '.') {
        digits = at + 1;
        at = skip_digits(digits, end);
    }
    value->kind = VALUE_NUMBER;
    value->text = (struct slice){start, (size_t)(at - start)};
    return at > digits && at - start <= LIMIT_DIGITS ? at : NULL;
}

static const char *read_word(const char *start, const char *end, struct value *value) {
    struct slice word = *start == 'n' ? SLICE("null") : *start == 't' ? SLICE("true") : SLICE("false");
    value->kind = *start == 'n' ? VALUE_NULL : VALUE_BOOLEAN;
    value->text = (struct slice){0};
    value->truth = *start == 't';
    return slice_starts_with((struct slice){start, (size_t)(end - start)}, word) ? start + word.length : NULL;
}

__attribute__((always_inline)) static inline const char *read_plain(const char *at, const char *end,
                                                                    struct value *value) {
    if (*at == '"') {
        return read_string(at + 1, end, value);
    }
    return *at <= '9' ? read_number(at, end, value) : read_word(at, end, value);
}

struct value *json_layout_read(const struct json_layout *layout, struct slice text, struct arena *arena) {
    if (layout->place_count == 0 || text.length < WORD_BYTES || text.length > limit_record_bytes) {
        return NULL;
    }
    const char *at = text.bytes;
    const char *end = at + text.length;
    struct value *nodes = arena_allocate(arena, layout->wanted_count * sizeof *nodes);
    nodes[0] = (struct value){.kind = VALUE_OBJECT};
    for (const struct json_place *place = layout->places; place < layout->places + layout->place_count; place++) {
        if ((size_t)(end - at) <= place->gap.length ||
            !slice_equal((struct slice){at, place->gap.length}, place->gap)) {
            return NULL;
        }
        struct value unwanted;
        struct value *value = &unwanted;
        if (place->node != UNWANTED) {
            value = &nodes[place->node];
            *value = (struct value){.kind = VALUE_OBJECT, .name = {at + place->name_start, place->name_bytes}};
            value_append(&nodes[place->parent], value);
        }
        at += place->gap.length;
        if (!place->is_object && (at = read_plain(at, end, value)) == NULL) {
            return NULL;
        }
    }
    return slice_equal((struct slice){at, (size_t)(end - at)}, layout->ending) ? nodes : NULL;
}

struct lesson {
    struct json_layout *layout;
    struct slice text;
    const char *copy;
    size_t at; /* Where the next gap starts. */
};

/* A name that had an escape does not lie in the text. */
static bool learn_members(struct lesson *lesson, const struct value *object, uint32_t parent) {
    struct json_layout *layout = lesson->layout;
    struct slice text = lesson->text;
    for (const struct value *member = object->children.first; member != NULL; member = member->next) {
        size_t name_start = (uintptr_t)member->name.bytes - (uintptr_t)text.bytes;
        if (name_start < lesson->at || name_start >= text.length || member->kind == VALUE_ARRAY) {
            return false;
        }
        size_t start = name_start + member->name.length + 1;
        start += strspn(lesson->copy + start, ": \t\r\n");
        bool is_wanted = parent == 0 && layout->is_wanted != NULL ? layout->is_wanted(layout->context, member->name)
                                                                  : parent != UNWANTED;
        struct json_place *place = &layout->places[layout->place_count++];
        *place = (struct json_place){.gap = {lesson->copy + lesson->at, start - lesson->at},
                                     .name_start = (uint32_t)(name_start - lesson->at),
                                     .name_bytes = (uint32_t)member->name.length,
                                     .node = is_wanted ? (uint32_t)layout->wanted_count++ : UNWANTED,
                                     .parent = parent,
                                     .is_object = member->kind == VALUE_OBJECT};
        lesson->at = start;
        if (place->is_object) {
            if (!learn_members(lesson, member, place->node)) {
                return false;
            }
            continue;
        }
        const char *end = read_plain(text.bytes + start, text.bytes + text.length, &(struct value){0});
        if (end == NULL || *end == 'e' || *end == 'E') {
            return false;
        }
        lesson->at = (size_t)(end - text.bytes);
    }
    return true;
}

static size_t count_members(const struct value *object) {
    size_t count = 0;
    for (const struct value *member = value_first(object, VALUE_OBJECT); member != NULL; member = member->next) {
        count += 1 + count_members(member);
    }
    return count;
}

void json_layout_note_miss(struct json_layout *layout, struct slice text, const struct value *document) {
    if (layout->miss_count++ % MISSES_PER_LESSON != 0 || text.length < WORD_BYTES || text.length > MOST_BYTES ||
        text.bytes[0] != '{' || document->next != NULL) {
        return;
    }
    struct json_layout next = {.is_wanted = layout->is_wanted,
                               .context = layout->context,
                               .wanted_count = 1,
                               .miss_count = layout->miss_count};
    next.places = arena_zeroed(&next.arena, count_members(document), sizeof *next.places);
    struct lesson lesson = {&next, text, arena_copy(&next.arena, text).bytes, 0};
    if (!learn_members(&lesson, document, 0)) {
        json_layout_release(&next);
        return;
    }
    next.ending = (struct slice){lesson.copy + lesson.at, text.length - lesson.at};
    json_layout_release(layout);
    *layout = next;
}

void json_layout_release(struct json_layout *layout) {
    arena_release(&layout->arena);
}

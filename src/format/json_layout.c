/* Only the parser ever judges names and structure. A plain value is true, false, null, a number with no exponent, or a
 * string with no escape; any of them may stand where another did. A layout has no arrays. */
#include "format/json_layout.h"

#include "base/text.h"
#include "base/word.h"
#include "value/limits.h"

enum {
    WORD_BYTES = sizeof(uint64_t),
    HEAD_BYTES = 2 * WORD_BYTES,
    MOST_BYTES = 16 << 10, /* Of the text that is remembered. */
    MISSES_PER_LESSON = 64
};

#define UNWANTED UINT32_MAX

struct json_place {
    uint64_t head[2]; /* The first words of the gap, and which of their bits count. */
    uint64_t head_masks[2];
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
__attribute__((always_inline)) static inline const char *read_string(const char *start, const char *end,
                                                                     struct json_cell *cell) {
    uint64_t all = 0;
    const char *at = start;
    for (;; at += WORD_BYTES) {
        uint64_t word = word_at(at, end);
        uint64_t marks = word_mark_below(word ^ word_of_each('"' ^ ' '), ' ' + 1) | word_mark_equal(word, '\\');
        all |= word;
        if (marks != 0) {
            at += (unsigned)__builtin_ctzll(marks) / 8;
            break;
        }
    }
    struct slice text = {start, (size_t)(at - start)};
    if (cell != NULL) {
        cell->kind = VALUE_TEXT;
        cell->is_whole = false;
        cell->length = (uint32_t)text.length;
    }
    return at < end && *at == '"' && ((all & word_of_each(0x80)) == 0 || text_is_utf8(text)) ? at + 1 : NULL;
}

/* Of one to sixteen digits. */
static inline int64_t digits_value(const char *digits, unsigned count, const char *end) {
    if (count <= WORD_BYTES) {
        return word_digits_value(word_at(digits, end), count);
    }
    return word_digits_value(word_load(digits), count - WORD_BYTES) * INT64_C(100000000) +
           word_digits_value(word_load(digits + count - WORD_BYTES), WORD_BYTES);
}

/* No gap starts with an exponent. */
__attribute__((always_inline)) static inline const char *read_number(const char *start, const char *end,
                                                                     struct json_cell *cell) {
    const char *digits = start;
    const char *at = skip_digits(digits, end);
    if (at == start && *start == '-') {
        at = skip_digits(++digits, end);
    }
    if (at == digits || at == end || (*digits == '0' && at > digits + 1)) {
        return NULL;
    }
    bool is_whole = *at != '.' && at - digits <= HEAD_BYTES;
    if (*at == '.') {
        digits = at + 1;
        at = skip_digits(digits, end);
    }
    if (cell != NULL) {
        cell->kind = VALUE_NUMBER;
        cell->is_whole = is_whole;
        cell->length = (uint32_t)(at - start);
        int64_t size = is_whole ? digits_value(digits, (unsigned)(at - digits), end) : 0;
        cell->whole = digits == start ? size : -size;
    }
    return is_whole || (at > digits && at - start <= LIMIT_DIGITS) ? at : NULL;
}

static const char *read_word(const char *start, const char *end, struct json_cell *cell) {
    struct slice word = *start == 'n' ? SLICE("null") : *start == 't' ? SLICE("true") : SLICE("false");
    if (cell != NULL) {
        cell->kind = *start == 'n' ? VALUE_NULL : VALUE_BOOLEAN;
        cell->is_whole = false;
    }
    return slice_starts_with((struct slice){start, (size_t)(end - start)}, word) ? start + word.length : NULL;
}

/* Without a cell it only checks the value. */
__attribute__((always_inline)) static inline const char *read_plain(const char *at, const char *end,
                                                                    struct json_cell *cell) {
    if (*at == '"') {
        return read_string(at + 1, end, cell);
    }
    return *at <= '9' ? read_number(at, end, cell) : read_word(at, end, cell);
}

/* With something behind it. */
static inline bool has_gap(const char *at, const char *end, const struct json_place *place) {
    if (end - at <= HEAD_BYTES || place->gap.length > HEAD_BYTES) {
        return (size_t)(end - at) > place->gap.length && slice_equal((struct slice){at, place->gap.length}, place->gap);
    }
    return (word_load(at) & place->head_masks[0]) == place->head[0] &&
           (word_load(at + WORD_BYTES) & place->head_masks[1]) == place->head[1];
}

static bool may_fit(const struct json_layout *layout, struct slice text) {
    return layout->place_count > 0 && text.length >= WORD_BYTES && text.length <= limit_record_bytes;
}

/* Fills the layout's cells, or with `nodes` those. */
__attribute__((always_inline)) static inline bool read_places(const struct json_layout *layout, struct slice text,
                                                              struct value *nodes) {
    const char *at = text.bytes;
    const char *end = at + text.length;
    struct json_cell *cell = layout->cells;
    for (const struct json_place *place = layout->places, *last = place + layout->place_count; place < last; place++) {
        if (!has_gap(at, end, place)) {
            return false;
        }
        const char *start = at + place->gap.length;
        if (place->node == UNWANTED) {
            at = place->is_object ? start : read_plain(start, end, NULL);
        } else if (nodes == NULL) {
            cell->start = start;
            at = read_plain(start, end, cell++);
        } else {
            struct value *value = &nodes[place->node];
            struct json_cell own = {.start = start, .kind = VALUE_OBJECT};
            *value = (struct value){.name = {at + place->name_start, place->name_bytes}};
            value_append(&nodes[place->parent], value);
            at = place->is_object ? start : read_plain(start, end, &own);
            json_cell_give(&own, value);
        }
        if (at == NULL) {
            return false;
        }
    }
    return slice_equal((struct slice){at, (size_t)(end - at)}, layout->ending);
}

bool json_layout_fill(struct json_layout *layout, struct slice text) {
    return !layout->has_objects && may_fit(layout, text) && read_places(layout, text, NULL);
}

struct value *json_layout_read(const struct json_layout *layout, struct slice text, struct arena *arena) {
    if (!may_fit(layout, text)) {
        return NULL;
    }
    struct value *nodes = arena_allocate(arena, (layout->cell_count + 1) * sizeof *nodes);
    nodes[0] = (struct value){.kind = VALUE_OBJECT};
    return read_places(layout, text, nodes) ? nodes : NULL;
}

struct lesson {
    struct json_layout *layout;
    struct slice text;
    const char *copy;
    size_t at; /* Where the next gap starts. */
};

static void learn_head(struct json_place *place) {
    char head[HEAD_BYTES] = {0};
    char mask[HEAD_BYTES] = {0};
    memcpy(head, place->gap.bytes, MIN(place->gap.length, HEAD_BYTES));
    memset(mask, UINT8_MAX, MIN(place->gap.length, HEAD_BYTES));
    for (size_t i = 0; i < COUNT_OF(place->head); i++) {
        place->head_masks[i] = word_load(mask + i * WORD_BYTES);
        place->head[i] = word_load(head + i * WORD_BYTES);
    }
}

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
        const void *tag = parent == 0 && layout->tag_of != NULL ? layout->tag_of(layout->context, member->name) : NULL;
        bool is_wanted = parent == 0 && layout->tag_of != NULL ? tag != NULL : parent != UNWANTED;
        struct json_place *place = &layout->places[layout->place_count++];
        *place = (struct json_place){.gap = {lesson->copy + lesson->at, start - lesson->at},
                                     .name_start = (uint32_t)(name_start - lesson->at),
                                     .name_bytes = (uint32_t)member->name.length,
                                     .node = is_wanted ? (uint32_t)layout->cell_count + 1 : UNWANTED,
                                     .parent = parent,
                                     .is_object = member->kind == VALUE_OBJECT};
        learn_head(place);
        if (is_wanted) {
            layout->cells[layout->cell_count++] = (struct json_cell){.tag = tag};
            layout->has_objects |= place->is_object;
        }
        lesson->at = start;
        if (place->is_object) {
            if (!learn_members(lesson, member, place->node)) {
                return false;
            }
            continue;
        }
        const char *end = read_plain(text.bytes + start, text.bytes + text.length, NULL);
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
    struct json_layout next = {.tag_of = layout->tag_of, .context = layout->context, .miss_count = layout->miss_count};
    next.places = arena_zeroed(&next.arena, count_members(document), sizeof *next.places);
    next.cells = arena_zeroed(&next.arena, count_members(document), sizeof *next.cells);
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

/* Only the parser ever judges names and structure. A plain value is true, false, null, a number with no exponent, or a
 * string with no escape; any of them may stand where another did. A layout has no arrays, and a long text is left to
 * the parser. */
#include "format/json_layout.h"

#include "base/block.h"
#include "base/text.h"
#include "value/limits.h"

enum {
    WORD_BYTES = sizeof(uint64_t),
    WHOLE_DIGITS = 2 * WORD_BYTES,
    MOST_BYTES = 16 << 10, /* Of a text. */
    MISSES_PER_LESSON = 64
};

#define UNWANTED UINT32_MAX

struct json_place {
    struct slice gap; /* From the value before, or from that one's start if it is an object. */
    char head[BLOCK_BYTES];
    uint32_t head_bits;  /* One for each byte of the gap. The bit above a block's stands for all the rest. */
    uint32_t name_start; /* In the gap. */
    uint32_t name_bytes;
    uint32_t node; /* These two are places among the wanted values. The document's is 0. */
    uint32_t parent;
    bool is_object;
};

/* All that follows reads a copy with a block of NULs behind it, and so need not look for the end. */
static inline const char *skip_digits(const char *at) {
    for (;; at += BLOCK_BYTES) {
        unsigned others = block_bits(block_outside(block_load(at), '0', '9'));
        if (others != 0) {
            return at + (unsigned)__builtin_ctz(others);
        }
    }
}

static inline const char *skip_ascii(const char *at) {
    for (;; at += BLOCK_BYTES) {
        block bytes = block_load(at);
        /* Flipping that bit makes the quote the neighbour of the control characters. */
        unsigned others = block_bits(block_outside(bytes ^ 2, '!', 0x7F) | (bytes == '\\'));
        if (others != 0) {
            return at + (unsigned)__builtin_ctz(others);
        }
    }
}

/* Gives the closing quote, or NULL. */
static const char *skip_unicode(const char *start) {
    for (const char *at = start;; at += BLOCK_BYTES) {
        block bytes = block_load(at);
        unsigned others = block_bits(((bytes < ' ') & (bytes >= 0)) | (bytes == '"') | (bytes == '\\'));
        if (others != 0) {
            at += (unsigned)__builtin_ctz(others);
            return *at == '"' && text_is_utf8((struct slice){start, (size_t)(at - start)}) ? at : NULL;
        }
    }
}

/* Each gives the end of what it has read, or NULL. */
static INLINED const char *read_string(const char *start, struct json_cell *cell) {
    const char *at = skip_ascii(start);
    if (*at != '"' && (at = skip_unicode(at)) == NULL) {
        return NULL;
    }
    if (cell != NULL) {
        cell->kind = VALUE_TEXT;
        cell->is_whole = false;
        cell->length = (uint32_t)(at - start);
    }
    return at + 1;
}

/* Of one to sixteen digits. */
static inline int64_t digits_value(const char *digits, unsigned count) {
    if (count <= WORD_BYTES) {
        return word_digits_value(word_load(digits), count);
    }
    return word_digits_value(word_load(digits), count - WORD_BYTES) * INT64_C(100000000) +
           word_digits_value(word_load(digits + count - WORD_BYTES), WORD_BYTES);
}

/* There is a digit at `first_digit`. No gap starts with an exponent. */
static INLINED const char *read_number(const char *start, const char *first_digit, struct json_cell *cell) {
    const char *digits = first_digit;
    const char *at = skip_digits(digits);
    if (*digits == '0' && at > digits + 1) {
        return NULL;
    }
    bool is_whole = *at != '.' && at - digits <= WHOLE_DIGITS;
    if (*at == '.') {
        digits = at + 1;
        at = skip_digits(digits);
    }
    if (cell != NULL) {
        cell->kind = VALUE_NUMBER;
        cell->is_whole = is_whole;
        cell->length = (uint32_t)(at - start);
        int64_t size = is_whole ? digits_value(digits, (unsigned)(at - digits)) : 0;
        cell->whole = first_digit == start ? size : -size;
    }
    return is_whole || (at > digits && at - start <= LIMIT_DIGITS) ? at : NULL;
}

static const char *read_other(const char *start, struct json_cell *cell) {
    if (*start == '-') {
        return start[1] >= '0' && start[1] <= '9' ? read_number(start, start + 1, cell) : NULL;
    }
    struct slice word = *start == 'n' ? SLICE("null") : *start == 't' ? SLICE("true") : SLICE("false");
    if (cell != NULL) {
        cell->kind = *start == 'n' ? VALUE_NULL : VALUE_BOOLEAN;
        cell->is_whole = false;
    }
    return slice_equal((struct slice){start, word.length}, word) ? start + word.length : NULL;
}

/* Without a cell it only checks the value. */
static INLINED const char *read_plain(const char *at, struct json_cell *cell) {
    if (*at >= '0' && *at <= '9') {
        return read_number(at, at, cell);
    }
    return *at == '"' ? read_string(at + 1, cell) : read_other(at, cell);
}

static bool has_long_gap(const char *at, const char *end, struct slice gap) {
    return slice_starts_with((struct slice){at, (size_t)(end - at)}, gap);
}

static inline bool has_gap(const char *at, const char *end, const struct json_place *place) {
    unsigned unproven = ~block_bits(block_load(at) == block_load(place->head)) & place->head_bits;
    return unproven == 0 || (unproven == 1U << BLOCK_BYTES && has_long_gap(at, end, place->gap));
}

static bool may_fit(const struct json_layout *layout, struct slice text) {
    return layout->place_count > 0 && text.length > 0 && text.length <= MIN(MOST_BYTES, limit_record_bytes);
}

static const char *copy_with_nuls(char *copy, struct slice text) {
    memcpy(copy, text.bytes, text.length);
    memset(copy + text.length, 0, BLOCK_BYTES);
    return copy;
}

/* Fills the layout's cells, or with `nodes` those. */
static INLINED bool read_places(const struct json_layout *layout, struct slice text, struct value *nodes) {
    char copy[MOST_BYTES + BLOCK_BYTES];
    const char *at = copy_with_nuls(copy, text);
    const char *end = at + text.length;
    struct json_cell *cell = layout->cells;
    const struct json_place *ending = layout->places + layout->place_count;
    for (const struct json_place *place = layout->places; place < ending; place++) {
        if (!has_gap(at, end, place)) {
            return false;
        }
        const char *start = at + place->gap.length;
        if (place->node == UNWANTED) {
            at = __builtin_expect(place->is_object, false) ? start : read_plain(start, NULL);
        } else if (nodes == NULL) {
            cell->start = text.bytes + (start - copy);
            at = read_plain(start, cell++);
        } else {
            struct value *value = &nodes[place->node];
            struct json_cell own = {.start = text.bytes + (start - copy), .kind = VALUE_OBJECT};
            *value = (struct value){.name = {text.bytes + (at - copy) + place->name_start, place->name_bytes}};
            value_append(&nodes[place->parent], value);
            if ((at = place->is_object ? start : read_plain(start, &own)) != NULL) {
                json_cell_give(&own, value);
            }
        }
        if (at == NULL) {
            return false;
        }
    }
    return (size_t)(end - at) == ending->gap.length && has_gap(at, end, ending);
}

APART bool json_layout_fill(struct json_layout *layout, struct slice text) {
    return !layout->has_objects && may_fit(layout, text) && read_places(layout, text, NULL);
}

APART struct value *json_layout_read(const struct json_layout *layout, struct slice text, struct arena *arena) {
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

static struct json_place place_after_gap(const struct lesson *lesson, size_t start) {
    size_t length = start - lesson->at;
    struct json_place place = {.gap = {lesson->copy + lesson->at, length},
                               .head_bits = (1U << MIN(length, BLOCK_BYTES + 1)) - 1};
    memcpy(place.head, place.gap.bytes, BLOCK_BYTES);
    return place;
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
        *place = place_after_gap(lesson, start);
        place->name_start = (uint32_t)(name_start - lesson->at);
        place->name_bytes = (uint32_t)member->name.length;
        place->node = is_wanted ? (uint32_t)layout->cell_count + 1 : UNWANTED;
        place->parent = parent;
        place->is_object = member->kind == VALUE_OBJECT;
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
        const char *end = read_plain(lesson->copy + start, NULL);
        if (end == NULL || *end == 'e' || *end == 'E') {
            return false;
        }
        lesson->at = (size_t)(end - lesson->copy);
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

bool json_layout_may_learn(struct slice text) {
    return text.length <= MOST_BYTES && slice_starts_with(text, SLICE("{"));
}

bool json_layout_learn(struct json_layout *layout, struct slice text, const struct value *document) {
    layout->places = arena_zeroed(&layout->arena, count_members(document) + 1, sizeof *layout->places);
    layout->cells = arena_zeroed(&layout->arena, count_members(document), sizeof *layout->cells);
    char *copy = arena_allocate(&layout->arena, text.length + BLOCK_BYTES);
    struct lesson lesson = {layout, text, copy_with_nuls(copy, text), 0};
    if (!learn_members(&lesson, document, 0)) {
        return false;
    }
    layout->places[layout->place_count] = place_after_gap(&lesson, text.length);
    return true;
}

void json_layout_note_miss(struct json_layout *layout, struct slice text, const struct value *document) {
    if (layout->miss_count++ % MISSES_PER_LESSON != 0 || !json_layout_may_learn(text) || document->next != NULL) {
        return;
    }
    struct json_layout next = {.tag_of = layout->tag_of, .context = layout->context, .miss_count = layout->miss_count};
    if (!json_layout_learn(&next, text, document)) {
        json_layout_release(&next);
        return;
    }
    json_layout_release(layout);
    *layout = next;
}

void json_layout_release(struct json_layout *layout) {
    arena_release(&layout->arena);
}

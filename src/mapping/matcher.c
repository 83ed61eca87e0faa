#include "mapping/matcher.h"

#include <stdlib.h>

#include "base/name_index.h"
#include "format/envelope.h"
#include "value/scanner.h"

enum {
    MOST_NAMES = 6144,
    MOST_CACHE_BYTES = 2 << 20,
    MOST_POSITIONS = 4096
};

struct wanted {
    struct slice name;
    uint64_t hash;
    bool is_column;
};

struct match {
    uint32_t index;
    enum closeness closeness;
};

/* A name that rows have had. */
struct field {
    struct slice name;
    bool is_known;
    bool is_reported;
    bool marks_envelope;
    uint32_t match_count;
    struct match matches[];
};

struct matcher {
    struct wanted *wanted;
    struct pick *picks;
    size_t wanted_count;
    const char **expressions;
    size_t expression_count;
    struct arena cache;
    struct name_index fields;
    struct field **positions; /* Made at the first row, as is the index. */
};

struct matcher *matcher_create(void) {
    return memory_allocate(1, sizeof(struct matcher));
}

void matcher_destroy(struct matcher *matcher) {
    if (matcher == NULL) {
        return;
    }
    free(matcher->wanted);
    free(matcher->picks);
    free(matcher->expressions);
    free(matcher->positions);
    arena_release(&matcher->cache);
    free(matcher);
}

size_t matcher_want(struct matcher *matcher, struct slice name, bool is_column) {
    size_t index = matcher->wanted_count++;
    matcher->wanted = memory_resize(matcher->wanted, matcher->wanted_count, sizeof *matcher->wanted);
    matcher->picks = memory_resize(matcher->picks, matcher->wanted_count, sizeof *matcher->picks);
    matcher->wanted[index] = (struct wanted){name, name_hash(name), is_column};
    return index;
}

void matcher_note_expression(struct matcher *matcher, const char *expression) {
    matcher->expressions = memory_resize(matcher->expressions, matcher->expression_count + 1, sizeof(const char *));
    matcher->expressions[matcher->expression_count++] = expression;
}

/* As in record.price or record["price"]. */
static bool names_field(const char *expression, struct slice name) {
    const char *end = expression + strlen(expression);
    for (const char *at = expression; name.length > 0; at++) {
        at = memmem(at, (size_t)(end - at), name.bytes, name.length);
        if (at == NULL) {
            break;
        }
        char next = at[name.length];
        if (at > expression && strchr(".\"'", at[-1]) != NULL && !is_letter(next) && !is_digit(next) && next != '_') {
            return true;
        }
    }
    return false;
}

/* Appends the closest of one group of names, or nothing if different names are equally close. */
static uint32_t add_closest(const struct matcher *matcher, struct slice name, bool is_column, struct match *matches) {
    uint64_t hash = name_hash(name);
    uint32_t count = 0;
    enum closeness closest = MATCH_WORDS;
    bool is_tied = false;
    for (uint32_t i = 0; i < matcher->wanted_count; i++) {
        const struct wanted *wanted = &matcher->wanted[i];
        enum closeness closeness =
            wanted->hash == hash && wanted->is_column == is_column ? name_match(name, wanted->name) : MATCH_NONE;
        if (closeness < closest) {
            continue;
        }
        count = closeness > closest ? 0 : count;
        is_tied = count > 0 && (is_tied || !name_equal_fold(wanted->name, matcher->wanted[matches[0].index].name));
        closest = closeness;
        matches[count++] = (struct match){i, closeness};
    }
    return is_tied ? 0 : count;
}

static struct field *learn(struct matcher *matcher, struct slice name) {
    struct match *matches = memory_allocate(matcher->wanted_count + 1, sizeof *matches);
    uint32_t count = add_closest(matcher, name, true, matches);
    count += add_closest(matcher, name, false, matches + count);
    struct field *field = arena_zeroed(&matcher->cache, 1, sizeof *field + count * sizeof *matches);
    field->name = arena_copy(&matcher->cache, name);
    field->match_count = count;
    memcpy(field->matches, matches, count * sizeof *matches);
    free(matches);
    field->marks_envelope = envelope_is_mark(name);
    field->is_known = count > 0;
    for (size_t i = 0; i < matcher->expression_count && !field->is_known; i++) {
        field->is_known = names_field(matcher->expressions[i], name);
    }
    return field;
}

static void start_cache(struct matcher *matcher) {
    free(matcher->positions);
    matcher->positions = memory_allocate(MOST_POSITIONS, sizeof(struct field *));
    arena_reset(&matcher->cache);
    matcher->fields = name_index_create(&matcher->cache, matcher->wanted_count);
}

static struct field *look_up(struct matcher *matcher, struct slice name) {
    struct field *field = name_index_find(&matcher->fields, name);
    if (field != NULL) {
        return field;
    }
    if (matcher->positions == NULL || matcher->fields.table.count >= MOST_NAMES ||
        matcher->cache.used_bytes > MOST_CACHE_BYTES) {
        start_cache(matcher);
    }
    field = learn(matcher, name);
    return name_index_add(&matcher->fields, field->name, field);
}

bool matcher_knows(struct matcher *matcher, struct slice name) {
    return look_up(matcher, name)->is_known;
}

bool matcher_note_report(struct matcher *matcher, struct slice name) {
    struct field *field = look_up(matcher, name);
    bool is_news = !field->is_known && !field->is_reported;
    field->is_reported = true;
    return is_news;
}

static bool is_same_scalar(const struct value *left, const struct value *right) {
    if (left->kind != right->kind) {
        return false;
    }
    return left->kind == VALUE_NULL || (left->kind == VALUE_BOOLEAN && left->truth == right->truth) ||
           ((left->kind == VALUE_TEXT || left->kind == VALUE_NUMBER) && slice_equal(left->text, right->text));
}

/* Returns the member that lost, if one did. Two that agree are no rivals. */
static const struct value *offer(struct pick *pick, const struct value *member, enum closeness closeness) {
    if (closeness > pick->closeness) {
        const struct value *loser = pick->member;
        *pick = (struct pick){member, NULL, closeness};
        return loser;
    }
    if (closeness < pick->closeness) {
        return member;
    }
    if (!is_same_scalar(pick->member, member)) {
        pick->rival = member;
    }
    return NULL;
}

static bool is_used(const struct matcher *matcher, const struct value *member) {
    for (size_t i = 0; i < matcher->wanted_count; i++) {
        if (matcher->picks[i].member == member) {
            return true;
        }
    }
    return false;
}

struct picks matcher_match(struct matcher *matcher, const struct value *row) {
    struct picks picks = {.items = matcher->picks};
    if (matcher->positions == NULL) {
        start_cache(matcher);
    }
    if (matcher->wanted_count > 0) {
        memset(matcher->picks, 0, matcher->wanted_count * sizeof *matcher->picks);
    }
    size_t position = 0;
    for (const struct value *member = row != NULL ? row->children.first : NULL; member != NULL; member = member->next) {
        struct field *field = matcher->positions[position];
        if (field == NULL || !slice_equal(field->name, member->name)) {
            field = look_up(matcher, member->name);
            matcher->positions[position] = field;
        }
        position = (position + 1) % MOST_POSITIONS;
        picks.may_be_envelope |= field->marks_envelope;
        if (!field->is_known) {
            picks.unknown_count++;
            picks.unreported_count += !field->is_reported;
        }
        for (uint32_t i = 0; i < field->match_count; i++) {
            const struct value *loser =
                offer(&matcher->picks[field->matches[i].index], member, field->matches[i].closeness);
            picks.outdone = loser != NULL ? loser : picks.outdone;
        }
    }
    if (picks.outdone != NULL && is_used(matcher, picks.outdone)) {
        picks.outdone = NULL;
    }
    return picks;
}

struct pick matcher_find(const struct value *object, struct slice name) {
    struct pick pick = {0};
    for (const struct value *member = object->children.first; member != NULL; member = member->next) {
        if (slice_equal(member->name, name)) {
            offer(&pick, member, MATCH_EXACT);
        }
    }
    if (pick.member != NULL) {
        return pick;
    }
    for (const struct value *member = object->children.first; member != NULL; member = member->next) {
        enum closeness closeness = name_match(member->name, name);
        if (closeness != MATCH_NONE) {
            offer(&pick, member, closeness);
        }
    }
    return pick;
}

#include "format/name_index.h"

enum {
    CACHE_MOST_ITEMS = 4096,
    CACHE_MOST_BYTES = 32 << 20
};

struct name_slot {
    struct slice name;
    const void *item; /* NULL in a free slot. */
};

/* A word at a time, since a name may be a whole schema. */
static uint64_t hash_of(struct slice name) {
    const uint64_t multiplier = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = name.length;
    uint64_t word = 0;
    size_t at = 0;
    for (; at + sizeof word <= name.length; at += sizeof word) {
        memcpy(&word, name.bytes + at, sizeof word);
        hash = (hash ^ word) * multiplier;
        hash ^= hash >> 32;
    }
    for (word = 0; at < name.length; at++) {
        word = (word << 8) | (unsigned char)name.bytes[at];
    }
    hash = (hash ^ word) * multiplier;
    return ((hash ^ (hash >> 32)) * multiplier) >> 32;
}

static struct name_slot *slot_for(const struct name_index *index, struct slice name) {
    size_t at = hash_of(name) & index->mask;
    while (index->slots[at].item != NULL && !slice_equal(index->slots[at].name, name)) {
        at = (at + 1) & index->mask;
    }
    return &index->slots[at];
}

struct name_index name_index_create(struct arena *arena, size_t count) {
    size_t size = 2;
    while (size < 2 * count) {
        size *= 2;
    }
    return (struct name_index){arena_zeroed(arena, size, sizeof(struct name_slot)), size - 1};
}

struct name_index name_index_of_members(const struct value *object, struct arena *arena) {
    if (object == NULL || object->kind != VALUE_OBJECT) {
        return (struct name_index){0};
    }
    struct name_index index = name_index_create(arena, value_count(object));
    for (const struct value *member = object->children.first; member != NULL; member = member->next) {
        name_index_add(&index, member->name, member);
    }
    return index;
}

void name_index_add(struct name_index *index, struct slice name, const void *item) {
    struct name_slot *slot = slot_for(index, name);
    if (slot->item == NULL) {
        *slot = (struct name_slot){name, item};
    }
}

const void *name_index_find(const struct name_index *index, struct slice name) {
    return index->slots != NULL ? slot_for(index, name)->item : NULL;
}

void name_cache_add(struct name_cache *cache, struct slice name, const void *item) {
    if (cache->index.slots == NULL) {
        cache->index = name_index_create(&cache->arena, CACHE_MOST_ITEMS);
    }
    if (cache->count < CACHE_MOST_ITEMS) {
        name_index_add(&cache->index, arena_copy(&cache->arena, name), item);
        cache->count++;
    }
}

void name_cache_tidy(struct name_cache *cache) {
    if (cache->count == CACHE_MOST_ITEMS || cache->arena.used_bytes > CACHE_MOST_BYTES) {
        arena_release(&cache->arena);
        *cache = (struct name_cache){0};
    }
}

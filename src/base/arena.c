#include "base/arena.h"

#include <stdlib.h>

#include "base/buffer.h"

/* Until an arena is reset its blocks start small and double, so that many nearly empty arenas stay cheap. */
enum {
    FIRST_BLOCK_BYTES = 1024,
    BLOCK_BYTES = 64 * 1024,
    LARGE_BYTES = BLOCK_BYTES / 4,
    MOST_SPARE_BLOCKS = 256
};

struct arena_block {
    struct arena_block *next;
    size_t size;
    char bytes[];
};

static struct arena_block *add_block(struct arena *arena, size_t size) {
    struct arena_block *block = arena->spare;
    if (block != NULL && block->size == size) {
        arena->spare = block->next;
    } else {
        block = memory_resize(NULL, 1, sizeof *block + size);
        block->size = size;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block;
}

void *arena_allocate_slowly(struct arena *arena, size_t size) {
    arena->used_bytes += size;
    if (size > LARGE_BYTES) {
        return add_block(arena, size)->bytes;
    }
    size_t block_bytes =
        arena->has_outgrown ? BLOCK_BYTES : MIN(MAX(arena->used_bytes + 8, FIRST_BLOCK_BYTES), BLOCK_BYTES);
    struct arena_block *block = add_block(arena, block_bytes);
    arena->next = block->bytes + size;
    arena->room_bytes = block->size - size;
    return block->bytes;
}

void *arena_zeroed(struct arena *arena, size_t count, size_t size) {
    INVARIANT(size == 0 || count < SIZE_MAX / 2 / size);
    return memset(arena_allocate(arena, count * size), 0, count * size);
}

inline struct slice arena_copy(struct arena *arena, struct slice bytes) {
    if (bytes.bytes == NULL) {
        return bytes;
    }
    char *copy = arena_allocate(arena, bytes.length + 1);
    memcpy(copy, bytes.bytes, bytes.length);
    copy[bytes.length] = '\0';
    return (struct slice){copy, bytes.length};
}

const char *arena_copy_text(struct arena *arena, const char *text) {
    return arena_copy(arena, slice_of(text)).bytes;
}

const char *arena_format(struct arena *arena, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    return arena_take_text(arena, &text);
}

const char *arena_take_text(struct arena *arena, struct buffer *text) {
    const char *copy = arena_copy(arena, buffer_slice(text)).bytes;
    buffer_release(text);
    return copy;
}

static void free_blocks(struct arena_block *block) {
    while (block != NULL) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}

void arena_reset(struct arena *arena) {
    bool has_outgrown = arena->has_outgrown || arena->used_bytes >= FIRST_BLOCK_BYTES;
    for (size_t kept = 0; arena->blocks != NULL; kept++) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        if (block->size == (has_outgrown ? BLOCK_BYTES : FIRST_BLOCK_BYTES) && kept < MOST_SPARE_BLOCKS) {
            block->next = arena->spare;
            arena->spare = block;
        } else {
            free(block);
        }
    }
    *arena = (struct arena){.spare = arena->spare, .has_outgrown = has_outgrown};
}

void arena_release(struct arena *arena) {
    free_blocks(arena->blocks);
    free_blocks(arena->spare);
    *arena = (struct arena){0};
}

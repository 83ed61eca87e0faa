/* Fits jemalloc to Kafka's client, which allocates each record on one thread and frees it on another. The C library
 * does that slowly. Only the program has this file, and only without a sanitizer. */
#include <errno.h>
#include <jemalloc/jemalloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/foresee.h"
#include "base/memory.h"

enum {
    RECORD_LEAST_BYTES = 257,
    RECORD_MOST_BYTES = 384,
    RECORDS_AHEAD = 4
};

/* One arena and a short decay keep the memory near what the C library would take. The last two are for the size of a
 * record, which then takes fewer locks. */
const char *malloc_conf =
    "narenas:1,tcache_max:1024,dirty_decay_ms:1000,slab_sizes:257-384:30,tcache_ncached_max:257-384:512";

/* Records mostly follow each other in memory, where the reader's core still holds those that it has freed. If the two
 * cores share no cache, waiting for that memory would cost a script a fifth of its CPU. */
static void *allocate_record(size_t bytes) {
    void *memory = malloc(bytes);
    if (memory == NULL) {
        return NULL;
    }
    foresee_writing(memory, (size_t)RECORDS_AHEAD * RECORD_MOST_BYTES, RECORD_MOST_BYTES);
    __asm__("" : "+r"(bytes)); /* Or the compiler joins malloc and memset into calloc, which called this. */
    return memset(memory, 0, bytes);
}

/* Takes the place of jemalloc's own. */
void *calloc(size_t nmemb, size_t size) {
    size_t bytes = 0;
    void *memory = NULL;
    if (!__builtin_mul_overflow(nmemb, size, &bytes)) {
        bool may_be_record = bytes >= RECORD_LEAST_BYTES && bytes <= RECORD_MOST_BYTES;
        memory = may_be_record ? allocate_record(bytes) : mallocx(MAX(bytes, 1), MALLOCX_ZERO);
    }
    if (memory == NULL) {
        errno = ENOMEM;
    }
    return memory;
}

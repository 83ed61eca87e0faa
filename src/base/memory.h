/* Allocation that cannot fail, and the check that stops a broken program.
 *
 * Running out of memory ends the process. That is safe at any moment, since recovery expects a crash. */
#ifndef LOCKSTEP_BASE_MEMORY_H
#define LOCKSTEP_BASE_MEMORY_H

#include <stddef.h>
#include <sys/param.h> /* MIN and MAX. */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right))) /* As qsort wants it. */
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* For the few functions that every record passes, where a call would cost as much as the work. */
#define INLINED __attribute__((always_inline)) inline
#define APART __attribute__((noinline)) /* Keeps a rare case out of such a function. */

/* Stays on in releases: stopping is better than writing a wrong row. No input may trip one. */
#define INVARIANT(condition) ((condition) ? (void)0 : invariant_broken(#condition, __FILE__, __LINE__))
__attribute__((noreturn)) void invariant_broken(const char *condition, const char *file, int line);

__attribute__((noreturn)) void memory_give_up(void);
void memory_explain_aborts(void); /* A library that finds no memory aborts. That then says the same. */

/* All are released with free(). memory_allocate zeroes; memory_resize does not. */
__attribute__((returns_nonnull)) void *memory_allocate(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *memory, size_t count, size_t size);
char *memory_copy_text(const char *text); /* NULL gives NULL. */

/* Returns `items`, moved if need be, with room for `needed` items. Capacity doubles. */
__attribute__((returns_nonnull)) void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size);

#endif

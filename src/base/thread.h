/* Our own threads, and a way to tell that one hangs.
 *
 * Every wait of ours wakes within seconds, if only to look at a deadline. So a thread whose CPU clock stands still is
 * stuck, in a library or on a lock. */
#ifndef LOCKSTEP_BASE_THREAD_H
#define LOCKSTEP_BASE_THREAD_H

#include <pthread.h>

/* `name` is a literal. Ends the process if the system has no more threads to give. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);
/* Unlike pthread_join, it keeps waking. */
void thread_join(pthread_t thread);

struct stillness {
    int looks; /* In a row, without its having run. With 0, the rest is unset. */
    const char *name;
    pthread_t thread;
};

/* Looks at every thread, and gives the one that has been still for longest. Looks are counted rather than seconds, so
 * a process that was frozen is not taken for stuck. One thread makes all the calls. */
struct stillness thread_look(void);

#endif

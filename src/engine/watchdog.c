#include "engine/watchdog.h"

#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

enum {
    LOOK_EVERY_MS = 1000,
    LOOKS_TO_WARN = 58,
    LOOKS_TO_END = 60,
    MOST_FRAMES = 48
};

/* On the stuck thread. The signal's own action follows. */
static void show_stack(int number) {
    void *frames[MOST_FRAMES];
    backtrace_symbols_fd(frames, backtrace(frames, MOST_FRAMES), STDERR_FILENO);
    raise(number);
}

static void end_process(pthread_t stuck) {
    void *frame = NULL;
    backtrace(&frame, 1); /* The first call loads a library, which a handler may not. */
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = show_stack, .sa_flags = SA_RESETHAND}, NULL);
    pthread_kill(stuck, SIGABRT);
    clock_sleep_ms(LOOK_EVERY_MS);
    abort();
}

/* The line comes a moment before the end. A thread that only waits for the log's reader is freed together with it. */
void watchdog_tend(struct watchdog *watchdog) {
    if (clock_steady_ms() < watchdog->look_at_ms) {
        return;
    }
    struct stillness still = thread_look();
    if (still.looks == LOOKS_TO_WARN) {
        log_write(LOG_ERROR,
                  "the %s thread has been stuck for a minute, so the process ends and frees its partitions. Nothing is "
                  "lost. Start it again, and report the stack that follows",
                  still.name);
    } else if (still.looks >= LOOKS_TO_END) {
        end_process(still.thread);
    }
    watchdog->look_at_ms = clock_steady_ms() + LOOK_EVERY_MS;
}

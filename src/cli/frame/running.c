#include "cli/frame/running.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    BAR_WIDTH = 24,
    REDRAW_MS = 100
};

static atomic_int signal_count;

static void count_signal(int number) {
    (void)number;
    signal_count++;
}

void running_prepare(void) {
    struct sigaction counting = {.sa_handler = count_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &counting, NULL);
    sigaction(SIGINT, &counting, NULL);
}

static void show_progress(void *context, int64_t done, int64_t total) {
    struct progress *progress = context;
    int64_t now_ms = clock_steady_ms();
    progress->started_ms = progress->started_ms == 0 ? now_ms : progress->started_ms;
    if (!progress->is_shown || total == 0 || (now_ms - progress->drawn_ms < REDRAW_MS && done < total)) {
        return;
    }
    progress->drawn_ms = now_ms;
    double share = (double)done / (double)total;
    double rate = (double)done * 1000 / (double)(now_ms - progress->started_ms + 1);
    struct buffer line = {0};
    buffer_append_byte(&line, '[');
    for (int i = 0; i < BAR_WIDTH; i++) {
        buffer_append_byte(&line, i < (int)(share * BAR_WIDTH) ? '#' : '.');
    }
    buffer_format(&line, "] %3d%%  %.0f records/s", (int)(share * 100), rate);
    if (done > 0) {
        int64_t left_s = (int64_t)((double)(total - done) / rate);
        buffer_format(&line, "  %" PRId64 ":%02d:%02d left", left_s / 3600, (int)(left_s / 60 % 60),
                      (int)(left_s % 60));
    }
    log_set_footer(buffer_text(&line));
    buffer_release(&line);
}

struct engine_options running_options(const struct job *job, struct progress *progress) {
    *progress = (struct progress){.is_shown = isatty(STDERR_FILENO) && job->log_format == LOG_TEXT};
    return (struct engine_options){.signals = &signal_count, .show_progress = show_progress, .context = progress};
}

/* Runs a command, and writes its CPU seconds and its peak resident KiB to a file.
 *
 *     measure FILE COMMAND...
 *
 * The kernel counts the memory of the process that forks towards the child's peak, so this small one does the forking.
 * SIGTERM kills the command and still reports. It exits as the command did, or with 0 after SIGTERM. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t child;
static volatile sig_atomic_t was_stopped;

static void stop_child(int number) {
    (void)number;
    was_stopped = 1;
    kill(child, SIGKILL);
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int count, char **arguments) {
    if (count < 3) {
        fputs("usage: measure FILE COMMAND...\n", stderr);
        return 2;
    }
    child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execvp(arguments[2], arguments + 2);
    }
    if (child <= 0) {
        perror(arguments[2]);
        return 127;
    }
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = stop_child, .sa_flags = SA_RESTART}, NULL);
    int status = 0;
    struct rusage usage;
    FILE *report = wait4(child, &status, 0, &usage) > 0 ? fopen(arguments[1], "w") : NULL;
    if (report == NULL) {
        perror("measure");
        return 1;
    }
    fprintf(report, "%f %ld\n", seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), usage.ru_maxrss);
    fclose(report);
    return was_stopped ? 0 : WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

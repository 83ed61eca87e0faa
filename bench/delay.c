/* A proxy on loopback that adds a round trip's time without limiting bandwidth, as a cloud's network does.
 *
 *     delay PORT SERVER_PORT ROUND_TRIP_MICROSECONDS
 *
 * Each direction of each connection has a thread that holds every chunk back for half of the round trip. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"

/* When all chunks are waiting, the sender is held up, as by a full TCP window. */
enum {
    CHUNK_BYTES = 128 << 10,
    CHUNK_COUNT = 64,
    NANOSECONDS = 1000000000,
};

struct chunk {
    int64_t due_ns;
    size_t length;
    char bytes[CHUNK_BYTES];
};

struct direction {
    struct link *link;
    int from;
    int to;
    struct chunk chunks[CHUNK_COUNT];
};

struct link {
    struct direction directions[2];
    atomic_int open_directions; /* The thread that ends last frees the link. */
};

static int64_t one_way_ns;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * NANOSECONDS + now.tv_nsec;
}

static void pass_chunks(struct direction *direction) {
    size_t received = 0;
    size_t sent = 0;
    for (bool is_open = true; is_open || sent < received;) {
        const struct chunk *oldest = sent < received ? &direction->chunks[sent % CHUNK_COUNT] : NULL;
        int64_t wait_ns = oldest != NULL ? oldest->due_ns - now_ns() : NANOSECONDS;
        if (oldest != NULL && wait_ns <= 0) {
            if (write(direction->to, oldest->bytes, oldest->length) != (ssize_t)oldest->length) {
                return;
            }
            sent++;
            continue;
        }
        struct pollfd source = {is_open && received - sent < CHUNK_COUNT ? direction->from : -1, POLLIN, 0};
        if (ppoll(&source, 1, &(struct timespec){wait_ns / NANOSECONDS, wait_ns % NANOSECONDS}, NULL) > 0) {
            struct chunk *chunk = &direction->chunks[received % CHUNK_COUNT];
            ssize_t length = recv(direction->from, chunk->bytes, CHUNK_BYTES, 0);
            chunk->due_ns = now_ns() + one_way_ns;
            chunk->length = length > 0 ? (size_t)length : 0;
            is_open = length > 0;
            received += is_open;
        }
    }
}

static void *serve_direction(void *argument) {
    struct direction *direction = argument;
    pass_chunks(direction);
    shutdown(direction->to, SHUT_RDWR);
    int from = direction->from;
    int to = direction->to;
    struct link *link = direction->link;
    if (atomic_fetch_sub(&link->open_directions, 1) == 1) {
        close(from);
        close(to);
        free(link);
    }
    return NULL;
}

static void start_link(int client, int server) {
    struct link *link = memory_allocate(1, sizeof *link);
    link->open_directions = 2;
    int ends[] = {client, server};
    for (int i = 0; i < 2; i++) {
        struct direction *direction = &link->directions[i];
        direction->link = link;
        direction->from = ends[i];
        direction->to = ends[1 - i];
        setsockopt(direction->to, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        pthread_t thread;
        INVARIANT(pthread_create(&thread, NULL, serve_direction, direction) == 0);
        pthread_detach(thread);
    }
}

static struct sockaddr_in loopback(const char *port) {
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int main(int count, char **arguments) {
    if (count != 4) {
        fputs("usage: delay PORT SERVER_PORT ROUND_TRIP_MICROSECONDS\n", stderr);
        return 2;
    }
    struct sockaddr_in own = loopback(arguments[1]);
    struct sockaddr_in target = loopback(arguments[2]);
    one_way_ns = strtoll(arguments[3], NULL, 10) * 1000 / 2;
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_TIMERSLACK, 1000UL); /* By default each wait may last 50 microseconds longer. */
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&own, sizeof own) != 0 || listen(listener, 64) != 0) {
        perror("delay: cannot listen");
        return 1;
    }
    puts("listening");
    fflush(stdout);
    for (int client; (client = accept(listener, NULL, NULL)) >= 0;) {
        int server = socket(AF_INET, SOCK_STREAM, 0);
        if (server < 0 || connect(server, (struct sockaddr *)&target, sizeof target) != 0) {
            break;
        }
        start_link(client, server);
    }
    perror("delay");
    return 1;
}

/* The limit: a client that does nothing but send rows from memory to the table `t`, and commit them.
 *
 *     bare PORT DATABASE prepared|bulk|load CONNECTIONS TYPES SUFFIX FILE...
 *
 * Files hold tab-separated rows with no escapes, and are shared out among the connections. TYPES has an "i" or a "t"
 * for each column. SUFFIX follows each INSERT. It prints a line once it has read the files and connected. It sends when
 * its input ends, and then prints the seconds and CPU seconds that sending took. It uses the client library alone, so
 * that no cost of lockstep's own is in the limit. */
#include <mysql.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/buffer.h"

enum {
    STATEMENT_ROWS = 256, /* The server takes these faster than 128 or 1,024. */
    STATEMENT_PARAMETERS = 2048,
    BULK_ROWS = 16384,
    BULK_BYTES = 2 << 20,
    SEND_BYTES = 64 << 10,
    TRANSACTION_ROWS = 65536,
    MOST_CONNECTIONS = 16,
    MOST_COLUMNS = 63,
    DEADLOCK = 1213,
};

struct column_values {
    long long *numbers;
    char **texts;
    unsigned long *lengths;
};

/* One connection and its rows. Its thread alone uses it. */
struct sender {
    MYSQL *mysql;
    struct buffer text;
    size_t row_count;
    size_t *row_starts; /* In `text`, and then its end. */
    struct column_values columns[MOST_COLUMNS];
    MYSQL_STMT *statement;
    size_t statement_rows;
    MYSQL_BIND *binds;
    struct slice unsent; /* Of the load under way. */
    bool is_rolled_back;
};

static const char *types;
static const char *suffix;
static size_t column_count;
static void (*send_rows)(struct sender *sender, size_t first, size_t end);

static void require(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "bare: %s\n", otherwise);
        exit(1);
    }
}

static size_t smaller(size_t left, size_t right) {
    return left < right ? left : right;
}

static void run(struct sender *sender, const char *sql) {
    require(mysql_query(sender->mysql, sql) == 0, mysql_error(sender->mysql));
}

static void prepare(struct sender *sender, size_t rows) {
    if (sender->statement_rows == rows) {
        return;
    }
    struct buffer sql = {0};
    buffer_append_text(&sql, "INSERT INTO t VALUES ");
    for (size_t i = 0; i < rows * column_count; i++) {
        buffer_append_text(&sql, i == 0 ? "(?" : i % column_count == 0 ? "),(?" : ",?");
    }
    buffer_format(&sql, ") %s", suffix);
    require(mysql_stmt_prepare(sender->statement, sql.bytes, sql.length) == 0, mysql_stmt_error(sender->statement));
    sender->statement_rows = rows;
    buffer_release(&sql);
}

/* In bulk, a binding stands for a whole array, and text is an array of pointers. */
static void bind_row(struct sender *sender, MYSQL_BIND *binds, size_t row, bool is_bulk) {
    for (size_t i = 0; i < column_count; i++) {
        struct column_values *column = &sender->columns[i];
        if (types[i] == 'i') {
            binds[i].buffer_type = MYSQL_TYPE_LONGLONG;
            binds[i].buffer = &column->numbers[row];
        } else {
            binds[i].buffer_type = MYSQL_TYPE_STRING;
            binds[i].buffer = is_bulk ? (void *)&column->texts[row] : column->texts[row];
            binds[i].length = &column->lengths[row];
        }
    }
}

/* MySQL's upserts lock gaps, so they can deadlock even on different keys. */
static void execute(struct sender *sender) {
    bool is_done =
        mysql_stmt_bind_param(sender->statement, sender->binds) == 0 && mysql_stmt_execute(sender->statement) == 0;
    sender->is_rolled_back = !is_done && mysql_stmt_errno(sender->statement) == DEADLOCK;
    require(is_done || sender->is_rolled_back, mysql_stmt_error(sender->statement));
}

static void send_prepared(struct sender *sender, size_t first, size_t end) {
    while (first < end && !sender->is_rolled_back) {
        size_t rows = smaller(smaller(STATEMENT_ROWS, STATEMENT_PARAMETERS / column_count), end - first);
        prepare(sender, rows);
        for (size_t i = 0; i < rows; i++) {
            bind_row(sender, sender->binds + i * column_count, first++, false);
        }
        execute(sender);
    }
}

static void send_bulk(struct sender *sender, size_t first, size_t end) {
    size_t most_rows = smaller(BULK_ROWS, BULK_BYTES / (sender->text.length / sender->row_count));
    prepare(sender, 1);
    while (first < end && !sender->is_rolled_back) {
        unsigned rows = (unsigned)smaller(most_rows, end - first);
        mysql_stmt_attr_set(sender->statement, STMT_ATTR_ARRAY_SIZE, &rows);
        bind_row(sender, sender->binds, first, true);
        execute(sender);
        first += rows;
    }
}

static void send_load(struct sender *sender, size_t first, size_t end) {
    size_t start = sender->row_starts[first];
    sender->unsent = (struct slice){sender->text.bytes + start, sender->row_starts[end] - start};
    run(sender, "LOAD DATA LOCAL INFILE 'memory' INTO TABLE t CHARACTER SET utf8mb4");
}

static int open_load(void **stream, const char *name, void *sender) {
    (void)name;
    *stream = sender;
    return 0;
}

static int read_load(void *stream, char *out, unsigned size) {
    struct sender *sender = stream;
    size_t length = smaller(size, sender->unsent.length);
    memcpy(out, sender->unsent.bytes, length);
    sender->unsent = slice_from(sender->unsent, length);
    return (int)length;
}

static void close_load(void *stream) {
    (void)stream;
}

static int explain_load(void *stream, char *message, unsigned size) {
    (void)stream;
    return snprintf(message, size, "the load failed");
}

static void *send_all(void *argument) {
    struct sender *sender = argument;
    for (size_t first = 0; first < sender->row_count; first += TRANSACTION_ROWS) {
        do {
            sender->is_rolled_back = false;
            send_rows(sender, first, smaller(first + TRANSACTION_ROWS, sender->row_count));
        } while (sender->is_rolled_back);
        run(sender, "COMMIT");
    }
    return NULL;
}

static void read_file(struct sender *sender, const char *path) {
    FILE *file = fopen(path, "rb");
    require(file != NULL, "cannot open a file of rows");
    char chunk[1 << 16];
    while (!feof(file) && !ferror(file)) {
        buffer_append(&sender->text, (struct slice){chunk, fread(chunk, 1, sizeof chunk, file)});
    }
    require(!ferror(file), "cannot read a file of rows");
    fclose(file);
}

static void split_rows(struct sender *sender) {
    for (size_t i = 0; i < sender->text.length; i++) {
        sender->row_count += sender->text.bytes[i] == '\n';
    }
    sender->row_starts = memory_allocate(sender->row_count + 1, sizeof *sender->row_starts);
    for (size_t i = 0; i < column_count; i++) {
        struct column_values *column = &sender->columns[i];
        column->numbers = memory_allocate(sender->row_count + 1, sizeof *column->numbers);
        column->texts = memory_allocate(sender->row_count + 1, sizeof *column->texts);
        column->lengths = memory_allocate(sender->row_count + 1, sizeof *column->lengths);
    }
    char *next = sender->text.bytes;
    for (size_t row = 0; row < sender->row_count; row++) {
        for (size_t i = 0; i < column_count; i++) {
            size_t length = strcspn(next, "\t\n");
            require(next[length] == (i + 1 < column_count ? '\t' : '\n'), "a row does not match TYPES");
            if (types[i] == 'i') {
                sender->columns[i].numbers[row] = strtoll(next, NULL, 10);
            } else {
                sender->columns[i].texts[row] = next;
                sender->columns[i].lengths[row] = length;
            }
            next += length + 1;
        }
        sender->row_starts[row + 1] = (size_t)(next - sender->text.bytes);
    }
}

static void connect_sender(struct sender *sender, unsigned port, const char *database) {
    MYSQL *mysql = sender->mysql = mysql_init(NULL);
    mysql_optionsv(mysql, MYSQL_OPT_SSL_ENFORCE, &(my_bool){false});
    mysql_optionsv(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){false});
    mysql_optionsv(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_optionsv(mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){1});
    mysql_set_local_infile_handler(mysql, open_load, read_load, close_load, explain_load, sender);
    require(mysql_real_connect(mysql, "127.0.0.1", "root", "", database, port, NULL, 0) != NULL, mysql_error(mysql));
    run(sender, "SET NAMES utf8mb4, autocommit = 0");
    run(sender, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    sender->statement = mysql_stmt_init(mysql);
    sender->binds = memory_allocate(STATEMENT_ROWS * column_count, sizeof *sender->binds);
}

static double seconds_of(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
    static struct sender senders[MOST_CONNECTIONS];
    require(count > 7, "usage: bare PORT DATABASE prepared|bulk|load CONNECTIONS TYPES SUFFIX FILE...");
    const char *path = arguments[3];
    long connections = strtol(arguments[4], NULL, 10);
    types = arguments[5];
    suffix = arguments[6];
    column_count = strlen(types);
    send_rows = strcmp(path, "load") == 0 ? send_load : strcmp(path, "bulk") == 0 ? send_bulk : send_prepared;
    require(connections >= 1 && connections <= MOST_CONNECTIONS, "CONNECTIONS is out of range");
    require(column_count >= 1 && column_count <= MOST_COLUMNS, "TYPES is empty or too long");
    *mysql_get_parameters()->p_net_buffer_length = SEND_BYTES;
    for (int i = 7; i < count; i++) {
        read_file(&senders[(i - 7) % connections], arguments[i]);
    }
    for (long i = 0; i < connections; i++) {
        split_rows(&senders[i]);
        connect_sender(&senders[i], (unsigned)strtol(arguments[1], NULL, 10), arguments[2]);
    }

    puts("ready");
    fflush(stdout);
    require(getchar() == EOF, "its input must be empty");
    pthread_t threads[MOST_CONNECTIONS];
    double started = seconds_of(CLOCK_MONOTONIC);
    double cpu_before = seconds_of(CLOCK_PROCESS_CPUTIME_ID);
    for (long i = 0; i < connections; i++) {
        require(pthread_create(&threads[i], NULL, send_all, &senders[i]) == 0, "cannot start a thread");
    }
    for (long i = 0; i < connections; i++) {
        pthread_join(threads[i], NULL);
    }
    printf("%f %f\n", seconds_of(CLOCK_MONOTONIC) - started, seconds_of(CLOCK_PROCESS_CPUTIME_ID) - cpu_before);
    fflush(stdout);
    return 0;
}

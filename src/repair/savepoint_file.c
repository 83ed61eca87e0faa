#include "repair/savepoint_file.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json_writer.h"
#include "format/json.h"
#include "store/history.h"
#include "store/history_query.h"
#include "value/encoding.h"

#define FILE_START "{\"lockstep_savepoint\":"

enum {
    PLAIN_VERSION = 1,
    STATE_VERSION = 3, /* Version 2 is the same, but no state has a journal. */
    MOST_HEAD_BYTES = 64 << 20,
    MOST_LINE_BYTES = 2000 << 20, /* The base64 of the largest packet that a server takes. */
    OWNER_ONLY = 0600,
    ANYONE = 0666
};

struct savepoint_file {
    const char *path;
    FILE *stream;
    EVP_MD_CTX *digest; /* Of the lines so far. */
    struct buffer line;
    const struct stored_states *states;
};

static const struct {
    const char *name;
    size_t offset;
} state_numbers[] = {
    {"meaning", offsetof(struct stored_state, meaning)},
    {"line", offsetof(struct stored_state, line)},
    {"keys", offsetof(struct stored_state, key_count)},
    {"mean_bytes", offsetof(struct stored_state, mean_bytes)},
    {"watermark_ms", offsetof(struct stored_state, watermark_ms)},
    {"rows_in", offsetof(struct stored_state, counts.rows_in)},
    {"rows_out", offsetof(struct stored_state, counts.rows_out)},
    {"late_rows", offsetof(struct stored_state, counts.late_rows)},
    {"cache_hits", offsetof(struct stored_state, counts.cache_hits)},
    {"cache_misses", offsetof(struct stored_state, counts.cache_misses)},
};

static int64_t *number_of(struct stored_state *state, size_t index) {
    return (int64_t *)((char *)state + state_numbers[index].offset);
}

static struct savepoint_file *create(const char *path, FILE *stream, const struct stored_states *states) {
    struct savepoint_file *file = memory_allocate(1, sizeof *file);
    *file = (struct savepoint_file){.path = path, .stream = stream, .digest = EVP_MD_CTX_new(), .states = states};
    INVARIANT(file->digest != NULL && EVP_DigestInit_ex(file->digest, EVP_sha256(), NULL) == 1);
    return file;
}

void savepoint_file_close(struct savepoint_file *file) {
    if (file == NULL) {
        return;
    }
    if (file->stream != stdin && file->stream != stdout) {
        fclose(file->stream);
    }
    EVP_MD_CTX_free(file->digest);
    buffer_release(&file->line);
    free(file);
}

static void digest_line(struct savepoint_file *file) {
    EVP_DigestUpdate(file->digest, file->line.bytes, file->line.length);
    EVP_DigestUpdate(file->digest, "\n", 1);
}

static void append_last_line(struct savepoint_file *file, struct buffer *out) {
    unsigned char sum[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    EVP_DigestFinal_ex(file->digest, sum, &length);
    buffer_append_text(out, "{\"sha256\":\"");
    hex_encode((struct slice){(const char *)sum, length}, out);
    buffer_append_text(out, "\"}");
}

static bool refuse_write(const char *path, struct error *err) {
    return error_set(err, ERROR_SETUP, "cannot write %s: %s. Choose another name.", path, strerror(errno));
}

static bool write_line(struct savepoint_file *file, struct error *err) {
    buffer_append_byte(&file->line, '\n');
    bool is_written = fwrite(file->line.bytes, 1, file->line.length, file->stream) == file->line.length;
    buffer_truncate(&file->line, 0);
    return is_written || refuse_write(file->path, err);
}

static void put_states(struct buffer *out, const struct stored_states *states) {
    json_open_array(out, "states");
    for (size_t i = 0; i < states->count; i++) {
        json_open_object(out, NULL);
        json_put_text(out, "operator", states->items[i].name);
        for (size_t number = 0; number < COUNT_OF(state_numbers); number++) {
            json_put_integer(out, state_numbers[number].name, *number_of(&states->items[i], number));
        }
        json_close_object(out);
    }
    json_close_array(out);
}

static bool write_head(struct savepoint_file *file, struct store *store, const struct positions *offsets,
                       struct error *err) {
    char time[CLOCK_TEXT_SIZE];
    struct buffer *out = &file->line;
    json_open_object(out, NULL);
    json_put_integer(out, "lockstep_savepoint", file->states->count > 0 ? STATE_VERSION : PLAIN_VERSION);
    json_put_text(out, "job", store->job_name);
    json_put_text(out, "created_at", clock_format(clock_wall_ms(), time));
    history_put_offsets(out, offsets);
    if (!store_put_facts(store, out, err)) {
        return false;
    }
    if (file->states->count > 0) {
        put_states(out, file->states);
    }
    json_close_object(out);
    digest_line(file);
    return write_line(file, err);
}

static bool write_key(void *context, const struct stored_state *state, struct state_entry entry, struct error *err) {
    struct savepoint_file *file = context;
    buffer_format(&file->line, "[%td,\"", state - file->states->items);
    base64_encode(entry.key, &file->line);
    buffer_append_text(&file->line, "\",\"");
    base64_encode(entry.value, &file->line);
    buffer_append_text(&file->line, "\"]");
    digest_line(file);
    return write_line(file, err);
}

static bool write_keys(struct savepoint_file *file, struct store *store, struct error *err) {
    for (size_t i = 0; i < file->states->count; i++) {
        if (!state_copy_read(store, &file->states->items[i], (struct key_taker){write_key, file}, err)) {
            return false;
        }
    }
    append_last_line(file, &file->line);
    return write_line(file, err);
}

/* State holds values of records, so its file is private. */
static FILE *open_new(const char *path, bool has_state) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, has_state ? OWNER_ONLY : ANYONE);
    return descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
}

bool savepoint_file_write(const char *path, struct store *store, const struct positions *offsets,
                          const struct stored_states *states, struct error *err) {
    FILE *stream = path != NULL ? open_new(path, states->count > 0) : stdout;
    if (stream == NULL) {
        return refuse_write(path, err);
    }
    struct savepoint_file *file = create(path != NULL ? path : "to stdout", stream, states);
    bool is_written =
        write_head(file, store, offsets, err) && (states->count == 0 || write_keys(file, store, err)) &&
        ((fflush(stream) == 0 && (path == NULL || fsync(fileno(stream)) == 0)) || refuse_write(file->path, err));
    savepoint_file_close(file);
    if (!is_written && path != NULL) {
        unlink(path);
    }
    return is_written;
}

/* Appends to `line` up to the byte `last`, which is dropped, or to the end. */
static bool read_until(struct savepoint_file *file, int last, size_t most_bytes, struct error *err) {
    for (int byte = 0; (byte = getc_unlocked(file->stream)) != EOF && byte != last;) {
        if (file->line.length >= most_bytes) {
            return error_set(err, ERROR_SETUP, "it is larger than %zu KiB", most_bytes / 1024);
        }
        buffer_append_byte(&file->line, (char)byte);
    }
    if (slice_ends_with(buffer_slice(&file->line), SLICE("\r"))) {
        buffer_truncate(&file->line, file->line.length - 1);
    }
    return !ferror(file->stream) || error_set(err, ERROR_SETUP, "%s", strerror(errno));
}

static bool refuse_damage(struct error *err) {
    return error_set(err, ERROR_SETUP,
                     "it is cut short or was changed, so its state is not that of its offsets. Export it again.");
}

static bool propose_facts(const struct value *list, struct arena *arena, struct facts *facts, struct error *err) {
    bool is_whole = list == NULL || list->kind == VALUE_OBJECT;
    for (const struct value *item = is_whole && list != NULL ? list->children.first : NULL; is_whole && item != NULL;
         item = item->next) {
        is_whole = item->kind == VALUE_TEXT && facts_agree(facts, facts_about(facts, "%.*s", SLICE_ARGS(item->name)),
                                                           arena_copy(arena, item->text).bytes);
    }
    return is_whole || error_set(err, ERROR_SETUP, "its facts were changed. Export it again.");
}

static bool read_integer(const struct value *value, int64_t *integer) {
    return value != NULL && value->kind == VALUE_NUMBER && slice_to_integer(value->text, integer);
}

static bool parse_states(const struct value *list, struct stored_states *states) {
    bool is_whole = list != NULL && list->kind == VALUE_ARRAY && list->children.first != NULL;
    for (const struct value *item = is_whole ? list->children.first : NULL; is_whole && item != NULL;
         item = item->next) {
        struct stored_state *state = stored_states_add(states, 0, "", 0);
        for (size_t i = 0; is_whole && i < COUNT_OF(state_numbers); i++) {
            is_whole = read_integer(value_member(item, slice_of(state_numbers[i].name)), number_of(state, i));
        }
    }
    return is_whole;
}

static bool parse_head(struct slice text, struct arena *arena, const char *job_name, struct savepoint_head head,
                       struct error *err) {
    const struct value *root = json_parse_lines(text, arena, err);
    int64_t version = 0;
    if (root == NULL || !read_integer(value_member(root, SLICE("lockstep_savepoint")), &version) ||
        (root->next != NULL && version <= PLAIN_VERSION)) {
        return error_set(
            err, ERROR_SETUP,
            "it is not a savepoint, or was changed. `lockstep checkpoints export` writes one, as UTF-8 JSON.");
    }
    if (version > STATE_VERSION) {
        return error_set(err, ERROR_SETUP, "a later lockstep wrote it. Upgrade this one.");
    }
    if (version > PLAIN_VERSION && !(slice_starts_with(text, SLICE(FILE_START)) &&
                                     parse_states(value_member(root, SLICE("states")), head.states))) {
        return refuse_damage(err);
    }
    const struct value *job = value_member(root, SLICE("job"));
    if (job != NULL && job->kind == VALUE_TEXT && !slice_equal(job->text, slice_of(job_name))) {
        log_warn("the savepoint is of job %.*s, and this is job %s", SLICE_ARGS(job->text), job_name);
    }
    return history_parse_offsets(root, head.offsets, err) &&
           propose_facts(value_member(root, SLICE("facts")), arena, head.facts, err);
}

/* Only a file that was laid out anew, as by an editor, has its head on several lines. */
static bool read_head(struct savepoint_file *file, struct error *err) {
    if (!read_until(file, '\n', MOST_HEAD_BYTES, err)) {
        return false;
    }
    digest_line(file);
    struct slice first = buffer_slice(&file->line);
    if (slice_starts_with(first, SLICE(FILE_START)) && slice_ends_with(first, SLICE("]}"))) {
        return true;
    }
    buffer_append_byte(&file->line, '\n');
    return read_until(file, EOF, MOST_HEAD_BYTES, err);
}

struct savepoint_file *savepoint_file_open(const char *path, const char *job_name, struct savepoint_head head,
                                           struct error *err) {
    FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (stream == NULL) {
        error_fill(err, ERROR_SETUP, "%s: %s", path, strerror(errno));
        return NULL;
    }
    struct savepoint_file *file = create(path, stream, head.states);
    struct arena arena = {0};
    bool is_read = read_head(file, err) && parse_head(buffer_slice(&file->line), &arena, job_name, head, err);
    arena_release(&arena);
    if (!is_read) {
        error_put_before(err, "%s", path);
        savepoint_file_close(file);
        return NULL;
    }
    return file;
}

/* Cuts off what stands before the next quote, and that quote. Base64 has none, so a key's line needs no parser. */
static struct slice take_part(struct slice *rest) {
    const char *quote = memchr(rest->bytes, '"', rest->length);
    struct slice part = {rest->bytes, quote != NULL ? (size_t)(quote - rest->bytes) : rest->length};
    size_t taken = part.length + (quote != NULL ? 1 : 0);
    *rest = (struct slice){rest->bytes + taken, rest->length - taken};
    return part;
}

static bool give_key(struct savepoint_file *file, struct arena *arena, struct key_taker taker, struct error *err) {
    struct slice rest = buffer_slice(&file->line);
    struct slice opening = take_part(&rest);
    struct state_entry entry;
    int64_t place = -1;
    bool is_sound = opening.length > 2 &&
                    slice_to_integer((struct slice){opening.bytes + 1, opening.length - 2}, &place) && place >= 0 &&
                    (size_t)place < file->states->count && base64_decode(take_part(&rest), arena, &entry.key) &&
                    slice_equal(take_part(&rest), SLICE(",")) && base64_decode(take_part(&rest), arena, &entry.value);
    if (!is_sound) {
        return refuse_damage(err);
    }
    return taker.take(taker.context, &file->states->items[place], entry, err) ||
           (err->code == DUPLICATE_KEY && refuse_damage(err));
}

bool savepoint_file_read_keys(struct savepoint_file *file, struct key_taker taker, struct error *err) {
    struct arena arena = {0};
    bool is_read = true;
    while (is_read) {
        buffer_truncate(&file->line, 0);
        is_read = read_until(file, '\n', MOST_LINE_BYTES, err);
        if (!is_read || !slice_starts_with(buffer_slice(&file->line), SLICE("["))) {
            break;
        }
        digest_line(file);
        is_read = give_key(file, &arena, taker, err);
        arena_reset(&arena);
    }
    struct buffer last = {0};
    append_last_line(file, &last);
    is_read = is_read && (slice_equal(buffer_slice(&file->line), buffer_slice(&last)) || refuse_damage(err));
    buffer_release(&last);
    arena_release(&arena);
    return is_read || error_prefix(err, "%s", file->path);
}

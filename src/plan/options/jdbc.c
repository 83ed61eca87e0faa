/* The options of a 'jdbc' table. */
#include "mysql/url.h"
#include "plan/options/script_options.h"

enum {
    ROWS_OF_UNLIMITED_CACHE = 1000000
};

static const char *unquoted(struct arena *arena, struct slice name) {
    bool is_quoted = name.length > 2 && name.bytes[0] == '`' && name.bytes[name.length - 1] == '`';
    return arena_copy(arena, is_quoted ? (struct slice){name.bytes + 1, name.length - 2} : name).bytes;
}

static void read_table_name(struct option_list *list, struct jdbc_options *jdbc) {
    const struct option *option = option_require(list, "table-name", list->table->name);
    if (option == NULL) {
        return;
    }
    struct slice name = slice_trim(slice_of(option->value));
    bool is_one_quoted_name = name.bytes[0] == '`' && strchr(name.bytes + 1, '`') == name.bytes + name.length - 1;
    const char *dot = is_one_quoted_name ? NULL : strchr(name.bytes, '.');
    if (dot != NULL) {
        jdbc->database = unquoted(list->file->arena, (struct slice){name.bytes, (size_t)(dot - name.bytes)});
        name = slice_from(name, (size_t)(dot + 1 - name.bytes));
    }
    jdbc->table = unquoted(list->file->arena, name);
    if (*jdbc->table == '\0' || *jdbc->table == '(' || strcmp(jdbc->table, "*") == 0 ||
        strchr(jdbc->table, '`') != NULL || (jdbc->database != NULL && *jdbc->database == '\0')) {
        option_list_complain(
            list, option->value_span,
            "'%s' takes a table or a view, as 'orders' or 'shop.orders'. For a query, create a view in "
            "MySQL.",
            option->written);
    }
}

static void read_cache(struct option_list *list, struct jdbc_options *jdbc) {
    static const char *const kinds[] = {"NONE", "PARTIAL", NULL};
    int64_t rows = option_integer(list, "lookup.cache.max-rows", -1, -1);
    int64_t ttl_ms = option_duration(list, "lookup.cache.ttl", 10000);
    bool caches_missing_keys = option_boolean(list, "lookup.cache.caching-missing-key", true);
    struct jdbc_options partial = *jdbc;
    partial.cache_rows = option_integer(list, "lookup.partial-cache.max-rows", 0, -1);
    partial.cache_after_write_ms = option_duration(list, "lookup.partial-cache.expire-after-write", -1);
    partial.cache_after_access_ms = option_duration(list, "lookup.partial-cache.expire-after-access", -1);
    partial.caches_missing_keys = option_boolean(list, "lookup.partial-cache.cache-missing-key", true);
    partial.caches_missing_keys &= option_boolean(list, "lookup.partial-cache.caching-missing-key", true);
    bool is_partial = option_choice(list, "lookup.cache", kinds) == 1;
    bool keeps_nothing = partial.cache_after_write_ms == 0 || partial.cache_after_access_ms == 0;
    if (is_partial && partial.cache_rows < 0 && partial.cache_after_write_ms < 0 && partial.cache_after_access_ms < 0) {
        option_list_complain(list, option_take(list, "lookup.cache")->value_span,
                             "a PARTIAL cache needs a limit. Add 'lookup.partial-cache.max-rows' or "
                             "'lookup.partial-cache.expire-after-write'.");
    } else if (is_partial && !keeps_nothing) {
        *jdbc = partial;
        jdbc->cache_rows = partial.cache_rows < 0 ? ROWS_OF_UNLIMITED_CACHE : partial.cache_rows;
        jdbc->cache_after_write_ms += partial.cache_after_write_ms < 0;
        jdbc->cache_after_access_ms += partial.cache_after_access_ms < 0;
    } else if (!is_partial && rows > 0 && ttl_ms > 0) {
        jdbc->cache_rows = rows;
        jdbc->cache_after_write_ms = ttl_ms;
        jdbc->caches_missing_keys = caches_missing_keys;
    }
}

static bool lacks_only_a_user(struct server_settings server) {
    struct error ignored;
    server.user = "anyone";
    struct url *url = url_parse(&server, &ignored);
    bool is_sound = url != NULL;
    url_destroy(url);
    return is_sound;
}

static void read_server(struct option_list *list, struct opened_table *table) {
    struct arena *arena = list->file->arena;
    struct jdbc_options *jdbc = &table->connector.jdbc;
    const struct option *address = option_require(list, "url", "jdbc:mysql://localhost:3306/shop");
    const char *user = option_text(list, "username", "");
    jdbc->server.user = *user != '\0' ? user : NULL;
    jdbc->server.password = option_text(list, "password", NULL);
    if (address == NULL || jdbc->table == NULL) {
        return;
    }
    table->span = address->value_span;
    jdbc->server.url = arena_copy(arena, slice_trim(slice_of(address->value))).bytes;
    jdbc->server.where = "'url'";
    struct error err;
    struct url *url = url_parse(&jdbc->server, &err);
    jdbc->server.where =
        arena_format(arena, "%s:%zu", list->file->problems->path, sql_file_line(list->file, address->value_span));
    const char *database = jdbc->database != NULL || url == NULL ? jdbc->database : url->database;
    if (url == NULL && lacks_only_a_user(jdbc->server)) {
        option_require(list, "username", "etl");
    } else if (url == NULL) {
        option_list_refuse(list, address->value_span, &err);
    } else if (database == NULL) {
        option_list_complain(list, address->value_span,
                             "the URL names no database. End it with one, as in jdbc:mysql://localhost:3306/shop.");
    } else {
        table->connector.identity = arena_format(arena, "%s.%s", database, jdbc->table);
    }
    url_destroy(url);
}

static void read_bounds(struct option_list *list, struct jdbc_options *jdbc) {
    jdbc->lower_bound = option_integer(list, "scan.partition.lower-bound", INT64_MIN, INT64_MIN);
    jdbc->upper_bound = option_integer(list, "scan.partition.upper-bound", INT64_MIN, INT64_MAX);
    if (jdbc->lower_bound != INT64_MIN || jdbc->upper_bound != INT64_MAX) {
        const struct option *column = option_require(list, "scan.partition.column", "id");
        jdbc->bounded_column = column != NULL ? column->value : NULL;
    }
}

void jdbc_read_options(struct option_list *list, struct opened_table *table) {
    read_table_name(list, &table->connector.jdbc);
    read_server(list, table);
    read_cache(list, &table->connector.jdbc);
    option_accept(list, "",
                  "driver compatible-mode connection.max-retry-timeout scan.fetch-size scan.auto-commit "
                  "scan.partition.column scan.partition.num lookup.max-retries lookup.async filter.handling.policy "
                  "sink.buffer-flush.max-rows sink.buffer-flush.interval sink.max-retries ");
    if (table->use == CONNECTOR_WRITE) {
        option_accept(list, "scan.", "partition.lower-bound partition.upper-bound query ");
        return;
    }
    read_bounds(list, &table->connector.jdbc);
    option_forbid(list, "scan.query", "create a view in MySQL, and name it in 'table-name'");
}

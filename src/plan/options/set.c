/* SET and RESET. */
#include "base/text.h"
#include "plan/options/script_options.h"
#include "value/zone.h"

/* These would change the rows, unless they have one of the values that Flink's default stands for. */
static const struct {
    const char *name;
    const char *harmless; /* Each followed by a space. */
    const char *way;
} limited[] = {
    {"execution.runtime-mode", "streaming automatic ",
     "Remove it. 'scan.bounded.mode' = 'latest-offset' on the sources makes a run end"},
    {"execution.type", "streaming ", "Remove it. 'scan.bounded.mode' = 'latest-offset' on the sources makes a run end"},
    {"execution.savepoint.path", "", "Flink's state cannot be read. Remove it, and give 'scan.startup.mode'"},
    {"execution.state-recovery.path", "", "Flink's state cannot be read. Remove it, and give 'scan.startup.mode'"},
    {"table.sql-dialect", "default ", "Remove it, and write the script in Flink's own dialect"},
    {"table.exec.legacy-cast-behaviour", "disabled ", "Remove it, and use TRY_CAST where a cast may fail"},
    {"table.exec.sink.type-length-enforcer", "ignore ", "Remove it, and CAST to CHAR(n) or VARCHAR(n) in the query"},
    {"table.exec.sink.nested-constraint-enforcer", "ignore ", "Remove it, and filter in the query"},
    {"table.exec.emit.early-fire.enabled", "false ", "Remove it, and use a CUMULATE window for early results"},
    {"table.exec.emit.late-fire.enabled", "false ", "Remove it, and lengthen the watermark's delay"},
    {"table.exec.emit.allow-lateness", "0 0s 0ms ", "Remove it, and lengthen the watermark's delay"},
    {"table.column-expansion-strategy", "", "Remove it, and name the columns in place of *"},
    {"table.legacy-nested-row-nullability", "false ", "Remove it"},
    {"table.builtin-catalog-name", "default_catalog ", "Remove it"},
    {"table.builtin-database-name", "default_database ", "Remove it, and USE a database"},
};

static const char tuning_names[] =
    "akka. blob. classloader. client. cluster. compiler. containerized. deployment. env. execution. flink. fs. "
    "heartbeat. high-availability high-availability. historyserver. io. job-result-store. jobmanager. kubernetes. "
    "metrics. parallelism. pekko. pipeline. python. rest. restart-strategy restart-strategy. s3. security. slot. "
    "slotmanager. sql-client. sql-gateway. state. table. task. taskmanager. web. yarn. ";

/* The rest of a job file's settings come from the script's own statements. */
static const struct text_pair not_for_scripts[] = {
    {"transform ", "Call a Lua function from the query: CREATE FUNCTION f AS 'f.lua' LANGUAGE LUA"},
    {"kafka.topics kafka.topic_pattern ", "A table's 'topic' or 'topic-pattern' says what it reads"},
};

static bool change_zone(struct plan *plan, const char *name, struct span span) {
    struct error err;
    const struct zone *zone = zone_find(slice_of(name), &err);
    if (zone == NULL) {
        sql_file_complain(plan->file, span, "%s.", err.message);
        return false;
    }
    if (plan->options->has_insert && strcmp(name, plan->settings.zone_name) != 0) {
        sql_file_complain(plan->file, span, "a script has one time zone. Set it once, before the first INSERT.");
        return false;
    }
    plan->settings.zone = zone;
    plan->settings.zone_name = name;
    return true;
}

static bool take_zone(struct plan *plan, const struct option *option) {
    struct script_options *script = plan->options;
    bool is_given = option->value != NULL && strcmp(option->value, "default") != 0;
    const char *name = is_given ? arena_copy(plan->file->arena, slice_trim(slice_of(option->value))).bytes : NULL;
    if (!is_given && script->has_insert) {
        return true; /* The job keeps the zone that its INSERTs had. */
    }
    script->zone = (struct job_setting){.value = name, .span = option->value_span};
    return change_zone(plan, is_given ? name : script->implied_zone, option->value_span);
}

/* Flink makes a job of each INSERT, and scripts name each. All of them are one job here, which the first names. */
static bool take_name(struct plan *plan, const struct option *option) {
    struct script_options *script = plan->options;
    if (!script->has_insert || script->name.value == NULL) {
        script->name = (struct job_setting){.value = option->value, .span = option->value_span};
    }
    return true;
}

static bool take_ttl(struct plan *plan, const struct option *option) {
    plan->settings.state_ttl_ms = 0;
    return option->value == NULL || option_to_duration(plan->file, option, &plan->settings.state_ttl_ms);
}

static bool take_idle_timeout(struct plan *plan, const struct option *option) {
    plan->options->idle_timeout_ms = -1;
    return option->value == NULL || slice_starts_with(slice_of(option->value), SLICE("-1")) ||
           option_to_duration(plan->file, option, &plan->options->idle_timeout_ms);
}

static bool take_materialize(struct plan *plan, const struct option *option) {
    static const char *const choices[] = {"AUTO", "NONE", "FORCE", NULL};
    size_t choice = 0;
    bool is_known = option->value == NULL || option_to_choice(plan->file, option, choices, &choice);
    plan->settings.never_materializes = choice == 1;
    return is_known;
}

static bool take_null_enforcer(struct plan *plan, const struct option *option) {
    static const char *const choices[] = {"ERROR", "DROP", NULL};
    size_t choice = 0;
    bool is_known = option->value == NULL || option_to_choice(plan->file, option, choices, &choice);
    plan->settings.drops_null_rows = choice == 1;
    return is_known;
}

/* Each takes no value for a RESET. */
static const struct {
    const char *name;
    bool (*take)(struct plan *plan, const struct option *option);
} honoured[] = {
    {"pipeline.name", take_name},
    {"table.local-time-zone", take_zone},
    {"lockstep.time_zone", take_zone},
    {"table.exec.state.ttl", take_ttl},
    {"execution.min-idle-state-retention", take_ttl},
    {"table.exec.source.idle-timeout", take_idle_timeout},
    {"table.exec.sink.upsert-materialize", take_materialize},
    {"table.exec.sink.not-null-enforcer", take_null_enforcer},
};

/* Whether the path is a format's, of all sources or of one, and names what a script's readers do not look at. */
static bool is_unread_format_setting(const char *path) {
    if (option_is_among(path, "sources. ")) {
        path = strchr(path + strlen("sources."), '.');
        path = path != NULL ? path + 1 : "";
    }
    const char *dot = strchr(path, '.');
    return option_is_among(path, "format format. key_format key_format. ") &&
           (dot == NULL || !option_is_among(dot + 1, "schema_file framing message encoding full_old_rows "));
}

static bool take_job_setting(struct plan *plan, const struct option *option) {
    const char *path = option->name + strlen("lockstep.");
    if (is_unread_format_setting(path)) {
        sql_file_complain(plan->file, option->name_span,
                          "'%s' is for job files. A table's 'format' and its options say how it is written, and a SET "
                          "adds only its schema_file, framing, message, encoding or full_old_rows.",
                          option->name);
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(not_for_scripts); i++) {
        if (option_is_among(path, not_for_scripts[i].name)) {
            sql_file_complain(plan->file, option->name_span, "'%s' is for job files. %s.", option->name,
                              not_for_scripts[i].value);
            return false;
        }
    }
    size_t count = 0;
    for (const struct job_setting *given = plan->options->given; given != NULL; given = given->next) {
        count++;
    }
    if (count >= MOST_JOB_SETTINGS) {
        sql_file_complain(plan->file, option->name_span, "a script may give up to 1,000 'lockstep.' settings.");
        return false;
    }
    if (strcmp(path, "kafka.start") == 0 && plan->options->has_insert) {
        sql_file_complain(plan->file, option->name_span,
                          "this holds for every source. Set it before the first INSERT.");
        return false;
    }
    job_settings_put(&plan->options->given, plan->file->arena, path, option->value, option->name_span);
    return true;
}

static bool is_harmless(const char *value, const char *harmless, struct arena *arena) {
    struct text_list words = option_split(arena, harmless, " ");
    struct slice text = slice_trim(slice_of(value));
    for (size_t i = 0; i < words.count; i++) {
        if (slice_equal_fold(text, slice_of(words.items[i]))) {
            return true;
        }
    }
    return text.length == 0;
}

/* Flink takes any name, and ignores those that it does not know. A slip in one that matters would go unseen. */
static bool take_other(struct plan *plan, const struct option *option) {
    const char *names[COUNT_OF(honoured) + COUNT_OF(limited)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        names[i] = i < COUNT_OF(honoured) ? honoured[i].name : limited[i - COUNT_OF(honoured)].name;
    }
    struct slice name = {option->name, strcspn(option->name, "=:")};
    const char *nearest = text_nearest(name, names, COUNT_OF(names));
    struct slice first_part = {name.bytes, strcspn(name.bytes, ".")};
    if (text_distance(first_part, SLICE("lockstep")) <= 2 && first_part.length < name.length) {
        nearest = arena_format(plan->file->arena, "lockstep%.*s", SLICE_ARGS(slice_from(name, first_part.length)));
    }
    if (text_distance(name, slice_of(nearest)) <= 2) {
        sql_file_complain(plan->file, option->name_span, "there is no setting '%.*s'. Did you mean '%s'?",
                          SLICE_ARGS(name), nearest);
        return false;
    }
    if (!option_is_among(option->name, tuning_names) && !plan->options->is_reread) {
        log_warn("%s:%zu: the setting '%.*s' is unknown, and has no effect. Did you mean '%s'?",
                 plan->file->problems->path, sql_file_line(plan->file, option->name_span), SLICE_ARGS(name), nearest);
    }
    return true;
}

static bool reset_all(struct plan *plan) {
    bool is_done = true;
    for (size_t i = 0; i < COUNT_OF(honoured); i++) {
        is_done &= honoured[i].take(plan, &(struct option){0});
    }
    plan->options->given = plan->options->has_insert ? plan->options->given : NULL;
    return is_done;
}

static bool expand_setting(struct plan *plan, const struct sql_option *setting, struct option *option) {
    *option = (struct option){.name = setting->name, .written = setting->name, .name_span = setting->name_span};
    return setting->value == NULL || option_expand(plan->file, setting, option);
}

bool script_options_take_setting(struct plan *plan, const struct sql_option *setting) {
    if (setting->name == NULL) {
        return reset_all(plan);
    }
    struct option option;
    for (size_t i = 0; i < COUNT_OF(honoured); i++) {
        if (strcmp(setting->name, honoured[i].name) == 0) {
            return expand_setting(plan, setting, &option) && honoured[i].take(plan, &option);
        }
    }
    if (option_is_among(setting->name, "lockstep. ")) {
        return expand_setting(plan, setting, &option) && take_job_setting(plan, &option);
    }
    for (size_t i = 0; i < COUNT_OF(limited); i++) {
        if (strcmp(setting->name, limited[i].name) != 0) {
            continue;
        }
        if (!expand_setting(plan, setting, &option)) {
            return false;
        }
        if (option.value != NULL && !is_harmless(option.value, limited[i].harmless, plan->file->arena)) {
            sql_file_complain(plan->file, setting->value_span,
                              "this value of '%s' would change the rows, and is not supported. %s.", setting->name,
                              limited[i].way);
            return false;
        }
        return true;
    }
    return take_other(plan, &(struct option){.name = setting->name, .name_span = setting->name_span});
}

void script_options_start(struct script_options *options, struct plan *plan, const char *implied_zone) {
    *options = (struct script_options){.idle_timeout_ms = -1, .is_reread = implied_zone != NULL};
    options->implied_zone = arena_copy_text(plan->file->arena, implied_zone != NULL ? implied_zone : "UTC");
    plan->options = options;
    bool is_known = change_zone(plan, options->implied_zone, (struct span){0});
    INVARIANT(is_known); /* job_zone_settle has loaded it. */
}

/* What a script does: steps that each take rows and give rows, from its topics to its tables.
 *
 * A plan is made once and never changes, so any thread may read it. Expressions read the row of the step's input, or
 * those of both inputs side by side. */
#ifndef LOCKSTEP_PLAN_PLAN_H
#define LOCKSTEP_PLAN_PLAN_H

#include "expr/aggregate.h"
#include "plan/connector.h"

enum step_kind {
    /* These keep no state. */
    STEP_SCAN,
    STEP_CALC,
    STEP_UNION,  /* Any number of inputs, with the same types. */
    STEP_EXPAND, /* UNNEST, or a table function. */
    STEP_LOOKUP,
    STEP_WINDOW, /* Adds window_start, window_end and window_time, giving a row once for each window that holds it. */
    STEP_SINK,

    STEP_AGGREGATE,
    STEP_WINDOW_AGGREGATE,
    STEP_RANK, /* Also deduplication, ORDER BY with LIMIT, and their forms for windows. */
    STEP_JOIN,
    STEP_OVER,
    STEP_NORMALIZE,   /* Keeps the last row of each key, so that each minus is of a whole row that was given, once. */
    STEP_MATERIALIZE, /* Keeps all rows of each key, and gives the latest: for a sink whose key is not unique. */
    STEP_RECALL,      /* Keeps what each plus gave, after a step that could give something else for its minus. */
};

enum time_role {
    TIME_NONE,
    TIME_EVENT,        /* Watermarks speak of it. */
    TIME_PROCESSING,   /* From PROCTIME(). */
    TIME_WINDOW_START, /* These two bound a window, which the watermark or the clock closes. */
    TIME_WINDOW_END,
};

/* What closes the window that a column bounds. */
enum window_clock {
    WINDOW_BY_TIMESTAMP, /* The watermark of a TIMESTAMP, as it is. */
    WINDOW_BY_INSTANT,   /* That of a TIMESTAMP_LTZ, read on the zone's clock. */
    WINDOW_BY_WALL,      /* Processing time, read on the zone's clock. */
};

struct step_column {
    const char *name;
    struct type type;
    enum time_role role;
    enum window_clock clock; /* Of a window's start and end. */
    bool may_differ;         /* It comes from the message or the moment, so a minus may not have what its plus had. */
    bool may_be_left_out;    /* It comes from a change stream's field outside the key, which a delete need not hold. */
};

struct column_list {
    const size_t *items;
    size_t count;
};

struct expr_list {
    const struct expr **items;
    size_t count;
};

struct sort_key {
    size_t column;
    bool is_descending;
    bool nulls_first;
};

enum window_kind {
    WINDOW_TUMBLE,
    WINDOW_HOP,
    WINDOW_CUMULATE,
    WINDOW_SESSION,
};

/* Windows over a TIMESTAMP_LTZ, and so those by processing time, follow the clock of the plan's zone. */
struct window_spec {
    enum window_kind kind;
    size_t time_column; /* Of the input. Its role says whether this is processing time. */
    int64_t size_ms;    /* The gap of a session. */
    int64_t step_ms;    /* The slide of a HOP, or the step of a CUMULATE. */
    int64_t offset_ms;
};

enum join_kind {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_SEMI, /* These two give the left row alone, for IN and EXISTS, and for their opposites. */
    JOIN_ANTI,
};

/* Gives the table's declared columns, of which the computed and the unused are NULL. One more follows them: for a
 * change stream, BYTES that name the row as the message does, or NULL if it has no key. */
struct scan_step {
    const struct connector *source;
    bool *is_used;                /* By column. */
    const struct expr *watermark; /* Over the scan's own row; NULL if there is none or no step needs it. */
    const struct expr *time;      /* With it: the column that it is for. */
    bool gives_time;              /* That column is computed, and is filled all the same. */
    int64_t delay_ms;             /* Above 0 if the watermark is just so much before the time. */
};

struct calc_step {
    const struct expr *filter; /* Or NULL. It is evaluated first. */
    struct expr_list columns;
};

/* Gives the input's columns, then an element's, then its position from 1 if asked. The element's are the fields of a
 * ROW, the key and the value of a MAP, or else itself. A MULTISET gives each as often as it holds it. */
struct expand_step {
    const struct expr *collection; /* A table function is a call that gives an ARRAY of ROWs. */
    bool is_outer;                 /* With no element, gives one row with NULLs. */
    bool has_ordinality;
};

/* Gives the input's columns, then `columns` of the table. The table may have changed since a row was given, so where
 * the step's changes are UPSERT a minus that finds no match is given with NULLs, whatever the kind. */
struct lookup_step {
    const struct connector *table;
    struct column_list columns;   /* The declared columns to read. */
    struct column_list keys;      /* Places in `columns`, */
    struct expr_list values;      /* and what each must equal, over the input, in the column's type or a wider one. */
    const struct expr *condition; /* The rest of ON, over the output, or NULL. */
    enum join_kind kind;          /* INNER, LEFT, SEMI or ANTI. */
    bool is_exact; /* A plain JOIN: keys match by their values, as Flink compares them, and not by MySQL's collation. */
    bool has_places;     /* A RECALL follows, so each row gives at least one, */
    size_t place_column; /* with its recall_place in this column of the input's. */
};

/* The input has the types of `columns`. Unless it only appends, it is unique on the key that the sink writes by. */
struct sink_step {
    const struct connector *table;
    struct column_list columns; /* For each of the input's, the declared column. */
    struct column_list key;     /* Places in the input. Empty if the script declares none: the table's own is used. */
    size_t index;               /* Among the job's sinks, in the order of the INSERTs. */
};

/* Gives the keys, then the calls. With a window, window_start, window_end and window_time follow, and each group is
 * given once, when its window closes. */
struct aggregate_step {
    struct column_list keys;
    struct aggregate_call *calls;
    size_t call_count;
    struct window_spec window;
    bool is_windowed_already; /* Instead of `window`: the input's rows have their windows, in these two columns. */
    size_t start_column;
    size_t end_column;
};

enum rank_kind {
    RANK_ROW_NUMBER,
    RANK_RANK,
    RANK_DENSE_RANK,
};

/* Gives the input's columns, then the rank as a BIGINT if `has_number`. Of rows that tie, the earlier ranks first; a
 * sort key that is processing time stands for the order of arrival. Where the step only appends and keeps the first row
 * by event time, it gives that row once the watermark has passed it. */
struct rank_step {
    enum rank_kind kind;
    struct column_list partition;
    const struct sort_key *order;
    size_t order_count;
    int64_t first; /* The ranks that are given, from 1. */
    int64_t last;
    bool has_number;
    bool is_windowed;  /* The partition holds a window's bounds. Rows are given once, when it closes. */
    size_t end_column; /* That window's end. */
};

enum join_time {
    JOIN_ALWAYS,   /* Rows are kept until their time to live ends. */
    JOIN_INTERVAL, /* left time - right time is from `least_ms` to `most_ms`. Only appends. */
    JOIN_WINDOW,   /* The keys hold a window's bounds, and the times are its end. Only appends, when it closes. */
    JOIN_VERSION,  /* FOR SYSTEM_TIME AS OF the left time: the right side's keys are its primary key. */
};

/* Gives the left columns, then the right ones. The keys have equal types, and there may be none. */
struct join_step {
    enum join_kind kind;
    struct column_list keys[2];
    const bool *matches_null;     /* By key: it was written IS NOT DISTINCT FROM. */
    const struct expr *condition; /* The rest of ON, or NULL. */
    enum join_time time;
    size_t time_columns[2];
    int64_t least_ms;
    int64_t most_ms;
};

/* Gives the input's columns, then the calls. The frame ends at the current row, or with RANGE at its last peer.
 * With no calls, it only puts the rows in the order of their time. */
struct over_step {
    struct column_list partition;
    size_t time_column;
    bool is_range;
    int64_t preceding; /* Rows or milliseconds; -1 for UNBOUNDED. */
    struct aggregate_call *calls;
    size_t call_count;
};

/* Where a row stands among those that a lookup gave for one row. */
enum recall_place {
    RECALL_NONE, /* It only says that there were none. */
    RECALL_FIRST,
    RECALL_FURTHER,
};

/* Gives the input's columns. Its input is a lookup with places, a calc, or the NORMALIZE of a keyless table. */
struct recall_step {
    struct column_list key; /* Names the row from which that step started. */
    bool is_key_unique;     /* Otherwise it is all of that row. */
    bool has_places;
    size_t place_column;
};

struct step {
    enum step_kind kind;
    size_t number; /* Its place in the plan. */
    struct step **inputs;
    size_t input_count;
    struct step_column *columns;
    size_t column_count;
    enum changes changes; /* Of its output. Only a NORMALIZE, a CALC, a sink and a version join take UPSERT. */
    struct column_list *unique_keys; /* No two rows that stand at one time agree on all the columns of one. */
    size_t unique_key_count;
    uint64_t meaning;     /* A hash of all that decides its rows. It names its state in the store. */
    int64_t ttl_ms;       /* Of state that no window frees; 0 keeps it for ever. */
    bool passes_unknown;  /* A NORMALIZE or RECALL that no total follows: the minus of an unseen key goes on. */
    bool reads_watermark; /* That is state too, though not its own. */
    bool is_after_state;  /* It, or a step before it, keeps state or reads the watermark. */
    struct span span;     /* Of the clause that it comes from, */
    size_t line;          /* and the line where its first statement starts. */
    union {
        struct scan_step scan;
        struct calc_step calc;
        struct expand_step expand;
        struct lookup_step lookup;
        struct window_spec window;
        struct sink_step sink;
        struct aggregate_step aggregate;
        struct rank_step rank;
        struct join_step join;
        struct over_step over;
        struct recall_step recall;
        struct column_list key; /* NORMALIZE, which passes a message that has no key as it is, and MATERIALIZE. */
    };
};

static inline bool step_keeps_state(const struct step *step) {
    return step->kind >= STEP_AGGREGATE;
}

/* The SETs that bear on the steps. */
struct plan_settings {
    const struct zone *zone;
    const char *zone_name;
    int64_t state_ttl_ms;
    bool never_materializes; /* table.exec.sink.upsert-materialize is NONE. */
    bool drops_null_rows;    /* table.exec.sink.not-null-enforcer is DROP: a row with NULL in a NOT NULL column is left
                                out. */
};

struct plan {
    struct sql_file *file;
    struct plan_settings settings; /* As they stand at the statement that is being read. */
    struct step **steps;           /* Each follows its inputs. A step may feed several. One SCAN for each source. */
    size_t step_count;
    struct step **sinks;
    size_t sink_count;
    bool keeps_state;
    struct script_options *options; /* What connector_open has gathered, for the job. */
};

/* Adds a TREE_INSERT. Returns false after a complaint. */
bool plan_add_insert(struct plan *plan, struct catalog *catalog, const struct tree *insert);

/* Checks a view or a table when it is declared, as Flink does, and adds nothing. Options are read only on use. */
bool plan_check_declared(struct plan *plan, struct catalog *catalog, const struct declared *declared);

/* Makes a table's columns from a query, for CREATE TABLE AS. */
bool plan_describe_query(struct plan *plan, struct catalog *catalog, const struct tree *query, struct declared *table);

/* After the last INSERT: drops what is unused, joins what is the same, and fills `steps`. */
void plan_finish(struct plan *plan);

const char *step_name(const struct step *step);      /* As users see it: "aggregate", "top-n". */
bool step_outlasts_windows(const struct step *step); /* Its state is not freed by the passing of time alone. */
bool step_grows_for_ever(const struct step *step);
bool step_only_picks(const struct step *step); /* It is a calc with no filter, whose columns are its input's. */

bool step_may_leave_out(const struct step *step, const struct expr *expr); /* It reads such a column of the step's. */

void step_explain(const struct step *step, struct buffer *out); /* What it does, after a space. */

/* Each step with the state that it keeps, and when that is freed. */
void plan_explain(const struct plan *plan, struct buffer *out);

#endif

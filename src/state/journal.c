/* An entry is *owed* while the journal has its last value and its row does not. It stays in the cache until then.
 *
 * Two rules keep a replay right. A key's row is written only by a seal that also deletes all pages that name the key.
 * And its row is deleted at once, by a seal that notes this in the journal if a page has a value for it. */
#include <endian.h>

#include "state/cache.h"

enum {
    PAGE_BYTES = 128 << 10,
    IS_PRESENT = 1,
    MAY_HAVE_ROW = 2,
    FLAG_BITS = 2
};

struct record_head {
    uint32_t key_bytes;
    uint32_t value_bytes_and_flags;
};

struct journal_record {
    struct state_entry entry;
    bool may_have_row;
};

struct page_key {
    uint64_t zero;
    uint64_t seal;
    uint64_t part;
};

static void append_record(struct journal *journal, struct journal_record record) {
    struct slice value = record.entry.value;
    uint32_t flags = (value.bytes != NULL ? IS_PRESENT : 0) | (record.may_have_row ? MAY_HAVE_ROW : 0);
    struct record_head head = {htole32((uint32_t)record.entry.key.length),
                               htole32((uint32_t)value.length << FLAG_BITS | flags)};
    buffer_append(&journal->fresh, (struct slice){(const char *)&head, sizeof head});
    buffer_append(&journal->fresh, record.entry.key);
    buffer_append(&journal->fresh, value);
}

static bool take_record(struct slice *rest, struct journal_record *record) {
    struct record_head head;
    if (rest->length < sizeof head) {
        return false;
    }
    memcpy(&head, rest->bytes, sizeof head);
    uint32_t flags = le32toh(head.value_bytes_and_flags);
    struct slice key = {rest->bytes + sizeof head, le32toh(head.key_bytes)};
    size_t value_bytes = flags >> FLAG_BITS;
    size_t bytes = sizeof head + key.length + value_bytes;
    if (bytes > rest->length) {
        return false;
    }
    struct slice value =
        (flags & IS_PRESENT) != 0 ? (struct slice){key.bytes + key.length, value_bytes} : (struct slice){0};
    *record = (struct journal_record){{key, value}, (flags & MAY_HAVE_ROW) != 0};
    *rest = (struct slice){rest->bytes + bytes, rest->length - bytes};
    return true;
}

bool journal_is_sound(struct slice pages) {
    struct journal_record record;
    while (take_record(&pages, &record)) {
    }
    return pages.length == 0;
}

static int64_t lacks_row(const struct entry *entry) {
    return entry->kind == ENTRY_PRESENT && !entry->may_be_stored;
}

/* They come back as changes, so the next seal can put its own pages in place of all the old ones. */
void journal_replay(struct state *state, struct slice pages) {
    if (pages.length > 0) {
        state_changes_add_prefix(states_next_changes(state->states), state->meaning, JOURNAL_PREFIX);
    }
    for (struct journal_record record; take_record(&pages, &record);) {
        struct entry *entry = entry_find_or_add(state, record.entry.key, record.entry.value.length);
        state->journal.tally.added_keys += lacks_row(entry);
        entry_set(state, entry, record.entry.value);
        entry->may_be_stored = record.may_have_row;
        state->journal.tally.added_keys -= lacks_row(entry);
    }
}

void journal_withdraw(struct state *state, struct entry *entry) {
    state->journal.owed_count--;
    state->journal.tally.added_keys -= lacks_row(entry);
    state->states->owed_bytes -= entry_change_bytes(entry);
}

void journal_forget(struct state *state, struct entry *entry) {
    if (entry->is_journaled) {
        append_record(&state->journal, (struct journal_record){{.key = entry_key(entry)}, false});
        entry->is_journaled = false;
    }
}

void journal_add(struct state *state, struct entry *entry) {
    struct journal *journal = &state->journal;
    append_record(journal, (struct journal_record){{entry_key(entry), entry_value(entry)}, entry->may_be_stored});
    journal->owed_count++;
    journal->tally.added_keys += lacks_row(entry);
    journal->tally.written_keys++;
    journal->tally.written_bytes += entry->key_bytes + entry->value_bytes;
    state->states->owed_bytes += entry_change_bytes(entry);
    entry->is_open = false;
    entry->is_journaled = true;
    entry->seal = (uint32_t)state->states->seal;
    entry_move(entry, &journal->owed);
}

static size_t *bytes_of_seal(struct state *state, uint64_t age) {
    return &state->journal.seal_bytes[(state->states->seal - age) % JOURNAL_SEALS];
}

/* Writes the rows of what has not changed for this many seals, and deletes the pages that are as old. */
static void fold(struct state *state, uint64_t least_age) {
    struct states *states = state->states;
    struct link *owed = &state->journal.owed;
    for (struct entry *entry = entry_oldest(owed); entry != NULL && (uint32_t)states->seal - entry->seal >= least_age;
         entry = entry_oldest(owed)) {
        journal_withdraw(state, entry);
        entry_seal(state, entry);
    }
    for (uint64_t age = least_age; age < JOURNAL_SEALS; age++) {
        size_t *bytes = bytes_of_seal(state, age);
        if (*bytes > 0 && age > 0) {
            struct page_key key = {.seal = htobe64(states->seal - age)};
            state_changes_add_prefix(states_next_changes(states), state->meaning,
                                     (struct slice){(const char *)&key, offsetof(struct page_key, part)});
        }
        states->page_bytes -= *bytes;
        *bytes = 0;
    }
}

static void write_pages(struct state *state) {
    struct journal *journal = &state->journal;
    size_t bytes = *bytes_of_seal(state, 0);
    for (size_t at = 0; at < bytes; at += PAGE_BYTES) {
        struct page_key key = {.seal = htobe64(state->states->seal), .part = htobe64(at / PAGE_BYTES)};
        struct state_entry page = {{(const char *)&key, sizeof key},
                                   {journal->fresh.bytes + at, MIN(bytes - at, PAGE_BYTES)}};
        struct state_change head = {
            .hash = entry_lookup(state, page.key).hash, .meaning = state->meaning, .is_new = true};
        state_changes_add(states_next_changes(state->states), &head, page);
    }
    if (journal->tally.added_keys != 0 || bytes > 0) {
        journal->tally.meaning = state->meaning;
        state_changes_add_tally(states_next_changes(state->states), journal->tally);
    }
    journal->tally = (struct state_tally){0};
    buffer_release(&journal->fresh);
}

void journal_seal(struct states *states, bool must_empty) {
    for (size_t i = 0; i < states->count; i++) {
        struct state *state = states->items[i];
        states->page_bytes += *bytes_of_seal(state, 0) = state->journal.fresh.length;
    }
    uint64_t age = must_empty ? 0 : JOURNAL_SEALS - 1;
    do {
        for (size_t i = 0; i < states->count; i++) {
            fold(states->items[i], age);
        }
    } while (age-- > 0 && MAX(states->page_bytes, states->owed_bytes) > states->journal_limits.most_bytes);
    for (size_t i = 0; i < states->count; i++) {
        if (states->items[i]->journal.owed_count < MAX(states->journal_limits.least_keys, 1)) {
            fold(states->items[i], 0);
        }
        write_pages(states->items[i]);
    }
}

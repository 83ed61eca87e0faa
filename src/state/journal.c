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

void stored_journal_add_page(void *journal, struct state_entry page) {
    struct stored_journal *stored = journal;
    struct page_key key;
    stored->is_damaged |= page.key.length != sizeof key || stored->seal_count == JOURNAL_SEALS;
    if (stored->is_damaged) {
        return;
    }
    memcpy(&key, page.key.bytes, sizeof key);
    if (stored->seal_count == 0 || stored->seals[stored->seal_count - 1].number != be64toh(key.seal)) {
        stored->seals[stored->seal_count++].number = be64toh(key.seal);
    }
    size_t *bytes = &stored->seals[stored->seal_count - 1].bytes;
    stored->is_damaged =
        *bytes != be64toh(key.part) * PAGE_BYTES || be64toh(key.seal) - stored->seals[0].number >= JOURNAL_SEALS - 1;
    *bytes += page.value.length;
    buffer_append(&stored->records, page.value);
}

bool stored_journal_is_sound(const struct stored_journal *journal) {
    struct slice rest = {journal->records.bytes, 0};
    for (size_t i = 0; i < journal->seal_count && rest.length == 0; i++) {
        rest.length = journal->seals[i].bytes;
        for (struct journal_record record; take_record(&rest, &record);) {
        }
    }
    return rest.length == 0 && !journal->is_damaged;
}

static size_t *bytes_of_seal(struct state *state, uint64_t age) {
    return &state->journal.seal_bytes[(state->states->seal - age) % JOURNAL_SEALS];
}

static int64_t lacks_row(const struct entry *entry) {
    return entry->kind == ENTRY_PRESENT && !entry->may_be_stored;
}

static void owe(struct state *state, struct entry *entry, uint64_t age) {
    state->journal.owed_count++;
    state->journal.tally.added_keys += lacks_row(entry);
    state->states->owed_bytes += entry_change_bytes(entry);
    entry->is_open = false;
    entry->is_journaled = true;
    entry->seal = (uint32_t)(state->states->seal - age);
    entry_move(entry, &state->journal.owed);
}

static void replay_record(struct state *state, struct journal_record record, uint64_t age) {
    struct entry *entry = entry_find_or_add(state, record.entry.key, record.entry.value.length);
    entry_set(state, entry, record.entry.value);
    state->states->changed_bytes -= entry_change_bytes(entry);
    entry->may_be_stored = record.may_have_row;
    if (entry->kind == ENTRY_PRESENT) {
        owe(state, entry, age);
    } else {
        entry->is_open = entry->is_changed = entry->is_journaled = false;
        entry_move(entry, &state->states->clean);
    }
}

/* All is then as it was after the seal of the last page, and nothing has to be written. */
void journal_replay(struct state *state, const struct stored_journal *stored) {
    uint64_t last_number = stored->seal_count > 0 ? stored->seals[stored->seal_count - 1].number : 0;
    state->journal.first_number = last_number - state->states->seal;
    struct slice rest = {stored->records.bytes, 0};
    for (size_t i = 0; i < stored->seal_count; i++) {
        uint64_t age = last_number - stored->seals[i].number;
        state->states->page_bytes += *bytes_of_seal(state, age) = rest.length = stored->seals[i].bytes;
        for (struct journal_record record; take_record(&rest, &record);) {
            replay_record(state, record, age);
        }
    }
    state->journal.tally = (struct state_tally){0};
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
    journal->tally.written_keys++;
    journal->tally.written_bytes += entry->key_bytes + entry->value_bytes;
    owe(state, entry, 0);
}

static struct page_key key_of_page(const struct state *state, uint64_t age, uint64_t part) {
    return (struct page_key){.seal = htobe64(state->journal.first_number + state->states->seal - age),
                             .part = htobe64(part)};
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
            struct page_key key = key_of_page(state, age, 0);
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
        struct page_key key = key_of_page(state, 0, at / PAGE_BYTES);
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

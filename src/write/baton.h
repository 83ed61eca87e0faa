/* Lets the writers of a process append to a table one at a time, while that is the faster way.
 *
 * Rows without a key of their own all go to a table's last page. Two connections that fight for it can cost the server
 * twice as much as one, and be slower too; or they can be faster, as with wide rows or a far server. Only a trial
 * tells. The baton is about speed alone, so nobody waits for it long. */
#ifndef LOCKSTEP_WRITE_BATON_H
#define LOCKSTEP_WRITE_BATON_H

#include <stdbool.h>
#include <stddef.h>

#include "base/gate.h"

/* Which way is in use. The time in which statements run is cut into spells, and now and then a spell tries the other.
 */
struct baton_choice {
    bool is_in_turn;
    bool is_trial;
    double usual_rate;
    unsigned spell_count; /* Since the last trial. */
    unsigned lost_trials; /* In a row. */
};

void baton_choice_note_spell(struct baton_choice *choice, double rate);

struct baton {
    struct gate gate;
    struct baton_choice choice;
    uint64_t last_ticket;
    uint64_t switch_ticket; /* The last that was asked for in the other way. */
    uint64_t holder;
    int64_t held_until_us;
    unsigned user_count; /* Those that wait too. */
    int64_t counted_until_us;
    double shared_us; /* A clock that runs at 1 / user_count. */
    double spell_us;
    size_t spell_rows;
    unsigned spell_statements;
};

struct baton_ticket {
    uint64_t number; /* Never 0. */
    double shared_us;
};

void baton_init(struct baton *baton);
void baton_release(struct baton *baton);

/* Around one statement. */
struct baton_ticket baton_take(struct baton *baton);
void baton_pass(struct baton *baton, struct baton_ticket ticket, size_t row_count);

#endif

#include "write/baton.h"

#include "base/clock.h"
#include "base/memory.h"

enum {
    SPELL_US = 80000,
    SPELL_STATEMENTS = 6,
    LONGEST_TURN_US = 100000, /* Its holder may be waiting for a lock that another writer has. */
    MOST_LOST_TRIALS = 3
};

/* After each lost trial the next is four times as far off. */
void baton_choice_note_spell(struct baton_choice *choice, double rate) {
    if (!choice->is_trial) {
        choice->usual_rate = choice->spell_count++ == 0 ? rate : (choice->usual_rate + rate) / 2;
        choice->is_trial = choice->spell_count >= 2U << 2 * choice->lost_trials;
        choice->is_in_turn ^= choice->is_trial;
        return;
    }
    bool has_won = rate > choice->usual_rate;
    *choice = (struct baton_choice){.is_in_turn = choice->is_in_turn == has_won,
                                    .lost_trials = has_won ? 0 : MIN(choice->lost_trials + 1, MOST_LOST_TRIALS)};
}

void baton_init(struct baton *baton) {
    *baton = (struct baton){.choice.lost_trials = 1}; /* The first spells are slow, so any trial would win. */
    gate_init(&baton->gate);
}

void baton_release(struct baton *baton) {
    gate_release(&baton->gate);
}

static int64_t count_time(struct baton *baton) {
    int64_t now_us = clock_steady_us();
    baton->shared_us += baton->user_count > 0 ? (double)(now_us - baton->counted_until_us) / baton->user_count : 0;
    return baton->counted_until_us = now_us;
}

struct baton_ticket baton_take(struct baton *baton) {
    gate_lock(&baton->gate);
    int64_t now_us = count_time(baton);
    baton->user_count++;
    struct baton_ticket ticket = {++baton->last_ticket, baton->shared_us};
    for (int64_t until_us = now_us + LONGEST_TURN_US;
         baton->choice.is_in_turn && now_us < MIN(until_us, baton->held_until_us); now_us = clock_steady_us()) {
        gate_wait(&baton->gate, (MIN(until_us, baton->held_until_us) - now_us) / 1000 + 1);
    }
    baton->held_until_us = now_us + LONGEST_TURN_US;
    baton->holder = ticket.number;
    gate_unlock(&baton->gate);
    return ticket;
}

/* Each statement brings its own share of the time. By the clock alone, a spell of two at once would pay for two
 * unfinished statements and one in turn would inherit them, which is a large part of so short a spell. */
static void note_statement(struct baton *baton, double shared_us, size_t row_count) {
    baton->spell_us += shared_us;
    baton->spell_rows += row_count;
    if (++baton->spell_statements < SPELL_STATEMENTS || baton->spell_us < SPELL_US) {
        return;
    }
    bool was_in_turn = baton->choice.is_in_turn;
    baton_choice_note_spell(&baton->choice, (double)baton->spell_rows / baton->spell_us);
    baton->switch_ticket = baton->choice.is_in_turn != was_in_turn ? baton->last_ticket : baton->switch_ticket;
    baton->spell_us = 0;
    baton->spell_rows = baton->spell_statements = 0;
}

void baton_pass(struct baton *baton, struct baton_ticket ticket, size_t row_count) {
    gate_lock(&baton->gate);
    (void)count_time(baton);
    baton->user_count--;
    if (ticket.number > baton->switch_ticket) {
        note_statement(baton, baton->shared_us - ticket.shared_us, row_count);
    }
    baton->held_until_us = ticket.number == baton->holder ? 0 : baton->held_until_us;
    gate_notify(&baton->gate);
    gate_unlock(&baton->gate);
}

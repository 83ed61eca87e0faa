#include "write/baton.h"

#include "base/clock.h"
#include "base/memory.h"

enum {
    SPELL_US = 80000,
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
    *baton = (struct baton){.choice.is_in_turn = true};
    gate_init(&baton->gate);
}

void baton_release(struct baton *baton) {
    gate_release(&baton->gate);
}

static int64_t count_time(struct baton *baton) {
    int64_t now_us = clock_steady_us();
    baton->spell_us += baton->user_count > 0 ? now_us - baton->counted_until_us : 0;
    return baton->counted_until_us = now_us;
}

uint64_t baton_take(struct baton *baton) {
    gate_lock(&baton->gate);
    int64_t now_us = count_time(baton);
    baton->user_count++;
    for (int64_t until_us = now_us + LONGEST_TURN_US;
         baton->choice.is_in_turn && now_us < MIN(until_us, baton->held_until_us); now_us = clock_steady_us()) {
        gate_wait(&baton->gate, (MIN(until_us, baton->held_until_us) - now_us) / 1000 + 1);
    }
    baton->held_until_us = now_us + LONGEST_TURN_US;
    uint64_t ticket = ++baton->last_ticket;
    gate_unlock(&baton->gate);
    return ticket;
}

void baton_pass(struct baton *baton, uint64_t ticket, size_t row_count) {
    gate_lock(&baton->gate);
    (void)count_time(baton);
    baton->user_count--;
    baton->spell_rows += row_count;
    if (baton->spell_us >= SPELL_US) {
        baton_choice_note_spell(&baton->choice, (double)baton->spell_rows / (double)baton->spell_us);
        baton->spell_us = 0;
        baton->spell_rows = 0;
    }
    baton->held_until_us = ticket == baton->last_ticket ? 0 : baton->held_until_us;
    gate_notify(&baton->gate);
    gate_unlock(&baton->gate);
}

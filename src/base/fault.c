#include "base/fault.h"

#ifdef LOCKSTEP_FAULTS

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/slice.h"

struct rule {
    char action[16];
    char point[64];
    int64_t visits_left;
};

static pthread_once_t parsed = PTHREAD_ONCE_INIT;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct rule rules[8];
static size_t rule_count;

static void parse_rules(void) {
    const char *text = getenv("LOCKSTEP_FAULT");
    while (text != NULL && rule_count < COUNT_OF(rules)) {
        struct rule *rule = &rules[rule_count];
        char visits[20] = "1";
        if (sscanf(text, "%15[^:,]:%63[^:,]:%19[0-9]", rule->action, rule->point, visits) >= 2 &&
            slice_to_integer(slice_of(visits), &rule->visits_left)) {
            rule_count++;
        }
        text = strchr(text, ',');
        text = text != NULL ? text + 1 : NULL;
    }
}

void fault_point(const char *moment, const char *step) {
    char point[64];
    snprintf(point, sizeof point, "%s-%s", moment, step);
    bool hangs = false;
    pthread_once(&parsed, parse_rules);
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < rule_count; i++) {
        struct rule *rule = &rules[i];
        if (strcmp(rule->point, point) != 0 && strcmp(rule->point, "any") != 0) {
            continue;
        }
        if (strcmp(rule->action, "trace") == 0) {
            log_info("fault point %s", point);
        } else if (--rule->visits_left == 0) {
            log_warn("fault injected: %s at %s", rule->action, point);
            hangs = strcmp(rule->action, "hang") == 0;
            if (!hangs) {
                raise(strcmp(rule->action, "freeze") == 0 ? SIGSTOP : SIGKILL);
            }
        }
    }
    pthread_mutex_unlock(&mutex);
    if (hangs) {
        pause();
    }
}

bool fault_disables(const char *safeguard) {
    pthread_once(&parsed, parse_rules);
    for (size_t i = 0; i < rule_count; i++) {
        if (strcmp(rules[i].action, "disable") == 0 && strcmp(rules[i].point, safeguard) == 0) {
            return true;
        }
    }
    return false;
}

#endif

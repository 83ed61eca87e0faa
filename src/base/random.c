#include "base/random.h"

#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"

void random_id(char id[RANDOM_ID_SIZE]) {
    unsigned char bytes[RANDOM_ID_SIZE / 2];
    int status = getentropy(bytes, sizeof bytes);
    INVARIANT(status == 0);
    for (size_t i = 0; i < sizeof bytes; i++) {
        snprintf(id + (2 * i), 3, "%02x", bytes[i]);
    }
}

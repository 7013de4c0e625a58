/* Repeatable random numbers for generated frames. Each thread must have its own `state`, which may
 * start at any value. */
#pragma once

#include <stdint.h>

/* SplitMix64's finaliser: a random number for each key. */
static inline uint64_t random_of(uint64_t key) {
    key += 0x9e3779b97f4a7c15;
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
    key = (key ^ key >> 27) * 0x94d049bb133111eb;
    return key ^ key >> 31;
}

/* The range includes both ends. */
static inline int random_between(uint64_t *state, int low, int high) {
    *state = random_of(*state);
    return low + (int)(*state % (uint64_t)(high - low + 1));
}

/* A number from 0 to `high`, with a triangular distribution. */
static inline int random_noise(uint64_t *state, int high) {
    int first = random_between(state, 0, high / 2);
    return first + random_between(state, 0, high / 2);
}

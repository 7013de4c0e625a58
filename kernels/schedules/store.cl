/* Writes a vector of pixels to memory, with their channels interleaved. */

#define CONCATENATE(a, b)                                                                          \
    __builtin_shufflevector(a, b, EACH_LANE(SPACED, 0, 0, 1, 1), EACH_LANE(SPACED, LANES, 0, 1, 1))
#define INTERLEAVED(i, unused) ((i) % CHANNELS * LANES + (i) / CHANNELS)

/* Stores the first `count` of LANES pixels. `values` has a vector for each channel, and is
 * overwritten. */
INLINE void store_pixels(VEC(OUT) * values, int count, global OUT *target) {
    union {
        LOOSE(OUT, LANES) vectors[CHANNELS];
        OUT samples[LANES * CHANNELS];
    } rest;
#if LANES > 1 && (CHANNELS == 2 || CHANNELS == 3)
    typedef OUT Pair __attribute__((ext_vector_type(2 * LANES)));
    Pair low = CONCATENATE(values[0], values[1]);
    Pair high = CONCATENATE(values[CHANNELS - 1], values[CHANNELS - 1]);
    values[0] = __builtin_shufflevector(low, high, EACH_LANE(INTERLEAVED, 0, 0));
    values[1] = __builtin_shufflevector(low, high, EACH_LANE(INTERLEAVED, LANES, 0));
    values[CHANNELS - 1] =
        __builtin_shufflevector(low, high, EACH_LANE(INTERLEAVED, (CHANNELS - 1) * LANES, 0));
#endif
    if (CHANNELS <= 3 && count >= LANES) {
        UNROLL
        for (int i = 0; i < CHANNELS; i++)
            ((global LOOSE(OUT, LANES) *)target)[i] = values[i];
        return;
    }
    UNROLL
    for (int i = 0; i < CHANNELS; i++)
        rest.vectors[i] = values[i];
    /* More than three channels occur only between the steps of one stage. */
    for (int i = 0; i < min(count, LANES) * CHANNELS; i++)
        target[i] = rest.samples[CHANNELS <= 3 ? i : INTERLEAVED(i, 0)];
}

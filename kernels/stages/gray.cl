/* == luma == */
#if LANES > 1 && MOST(IN) == 255
/* For CPUs: the same sum as below, in 16 bits so that a register holds twice as many lanes. Each
 * weight is split into two bytes. */
STEP {
    VEC(ushort) red = TO(ushort, CHANNEL_AT(0, 0, 0));
    VEC(ushort) green = TO(ushort, CHANNEL_AT(1, 0, 0));
    VEC(ushort) blue = TO(ushort, CHANNEL_AT(2, 0, 0));
    VEC(ushort) high = (ushort)38 * red + (ushort)75 * green + (ushort)14 * blue + (ushort)64;
    VEC(ushort) low = (ushort)70 * red + (ushort)35 * green + (ushort)151 * blue;
    return TO(OUT, (high + (low >> 8)) >> 7);
}
#elif LANES > 1 && defined(__AVX2__) && !SHUFFLES_SHORTS && MOST(IN) == 65535 && FOLLOWS_LOAD &&   \
    SAMPLES == 3 && !SWAPPED && LANE_STRIDE == 1 && !PREFETCHES
/* For AVX2, which is slow to separate channels of 16 bits: the same sum as below, taken two samples
 * at a time from the words of the frame. */
INLINE uint4 THIS(words)(global const ushort *samples) {
    typedef uint Words __attribute__((ext_vector_type(4), aligned(1)));
    return *(global const Words *)samples;
}

/* The instruction is signed, so 32768 is subtracted from each sample, and thus from the luma. */
INLINE int8 THIS(weigh)(uint8 words, short8 weights) {
    return __builtin_ia32_pmaddwd256(as_short16(words ^ 0x80008000u), (short16)(weights, weights));
}

/* The pixels 0 to 3 and 8 to 11, which is the order that packing needs. */
INLINE int8 THIS(eight)(global const ushort *samples) {
    const short a = REVERSED ? 3735 : 9798, b = 19235, c = REVERSED ? 9798 : 3735;
    const short8 own_weights = (short8)(a, b, b, c, a, b, b, c);
    const short8 shared_weights = (short8)(c, 0, 0, a, c, 0, 0, a);
    uint8 early = (uint8)(THIS(words)(samples), THIS(words)(samples + 24));
    uint8 late = (uint8)(THIS(words)(samples + 4), THIS(words)(samples + 28));
    /* Two pixels are three words: one for each pixel, and between those a word that they share. */
    uint8 own = __builtin_shufflevector(early, late, 0, 2, 9, 11, 4, 6, 13, 15);
    uint8 shared = __builtin_shufflevector(early, late, 1, 1, 10, 10, 5, 5, 14, 14);
    int8 sum = THIS(weigh)(own, own_weights) + THIS(weigh)(shared, shared_weights);
    return (sum + 16384) >> 15;
}

INLINE ushort16 THIS(sixteen)(global const ushort *samples) {
    short16 packed = __builtin_ia32_packssdw256(THIS(eight)(samples), THIS(eight)(samples + 12));
    return as_ushort16(packed) ^ (ushort)32768;
}

STEP {
    global const ushort *samples = BELOW(samples)(site, at_y) + 3 * at_x;
    union {
        VEC(ushort) all;
        ushort16 part[LANES / 16];
    } luma;
    UNROLL
    for (int i = 0; i < LANES / 16; i++)
        luma.part[i] = THIS(sixteen)(samples + 48 * i);
    return luma.all;
}
#elif PREFERS_PAIRS && FOLLOWS_LOAD && QUADS && MOST(IN) == 255
/* Twice the weight of a pixel's sample, counted in the order of memory. Any other byte gets 0. */
INLINE ushort THIS(weight)(int sample) {
    int colour = REVERSED ? 2 - sample : sample;
    return 2 * (colour == 0 ? 9798 : colour == 1 ? 19235 : colour == 2 ? 3735 : 0);
}

/* For GPUs: the same sum as below, taken two bytes at a time from the words of the frame. */
STEP {
    global const uint *words = (global const uint *)BELOW(samples)(site, at_y);
    int first = at_x * SAMPLES;
    uint sum = 32768;
    UNROLL
    for (int i = 0; i < 2; i++) {
        int sample = 2 * i - (first & 1), byte = first + sample;
        Pair weights = JOINED(THIS(weight)(sample), THIS(weight)(sample + 1));
        sum = pair_dot(weights, words[byte >> 2], byte >> 1 & 1, sum);
    }
    return sum >> 16;
}
#else
STEP {
    VEC(SUM) red = TO(SUM, CHANNEL_AT(0, 0, 0));
    VEC(SUM) green = TO(SUM, CHANNEL_AT(1, 0, 0));
    VEC(SUM) blue = TO(SUM, CHANNEL_AT(2, 0, 0));
#if IS_REAL(IN)
    return 0.299f * red + 0.587f * green + 0.114f * blue;
#else
    return TO(OUT, (9798 * red + 19235 * green + 3735 * blue + 16384) >> 15);
#endif
}
#endif

/* The lowest level of every pass: pixels as they lie in memory, unpacked. */

/* == samples == */
STEP {
    size_t row = (size_t)(uint)Y * (uint)(site->launch->input_row_bits >> 3);
    global const RAW *pixel = (global const RAW *)(site->input + row) + site->x * SAMPLES;
    int index = at_x * SAMPLES + (REVERSED ? 2 - channel : channel);
#if QUADS && MOST(RAW) == 65535
    /* As words, so that the compiler sees that a pair of neighbours needs no assembling. */
    uint2 words = ((global const uint2 *)pixel)[index >> 2];
    VEC(RAW) value = (index & 2 ? words.y : words.x) >> (index & 1) * 16 & 65535;
#elif QUADS
    QUAD(RAW) quad = ((global const QUAD(RAW) *)pixel)[index >> 2];
    VEC(RAW) value = QUAD_PART(quad, index & 3);
#else
    VEC(RAW) value = BY_LANES(GATHER)(RAW, pixel, index, SAMPLES * LANE_STRIDE, 1);
#endif
#if SWAPPED == 2
    return BY_LANES(AS)(OUT, RAW, value << 8 | value >> 8);
#elif SWAPPED == 4
    value = (value & 0xff00ffu) << 8 | (value >> 8 & 0xff00ffu);
    return BY_LANES(AS)(OUT, RAW, value << 16 | value >> 16);
#else
    return value;
#endif
}

/* == bits == */
STEP {
    ulong first = (ulong)Y * (uint)site->launch->input_row_bits + (uint)(site->x + at_x) * BITS;
    global const uchar *bytes = site->input + first / 8;
    VEC(int) shift = (int)(first & 7) + (BY_LANES(LANE)() * (BITS * LANE_STRIDE) & 7);
    VEC(int) word = 0;
    UNROLL
    for (int i = 0; i < (LANES == 1 ? 2 : 3); i++)
        word |= TO(int, BY_LANES(GATHER)(uchar, bytes, i, BITS * LANE_STRIDE, 8)) << 8 * i;
    VEC(int) value = word >> shift & ((1 << BITS) - 1);
#if HIGH_BYTE_FIRST
    /* Of each pair, the first has its low bits last. The second reads as in the other packing. */
    value = (shift & 4) != 0 ? value : (value & 255) << 4 | value >> 8;
#endif
    return TO(OUT, value);
}

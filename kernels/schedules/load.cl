/* The lowest level of every pass. It loads pixels from memory and unpacks them. */

/* == samples == */
/* The first sample of the pixel at the site's x. */
INLINE global const RAW *THIS(samples)(const Site *site, int at_y) {
    size_t row = (size_t)(uint)Y * (uint)(site->launch->input_row_bits >> 3);
    return (global const RAW *)(site->input + row) + site->x * SAMPLES;
}

STEP {
    global const RAW *pixel = THIS(samples)(site, at_y);
    int index = at_x * SAMPLES + (REVERSED ? 2 - channel : channel);
#if PREFETCHES
    PREFETCH((size_t)(pixel + index) + 128, false);
#endif
#if QUADS && MOST(RAW) == 65535
    /* Loads words, so that the compiler sees that a pair of neighbours is already packed. */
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
    for (int i = 0; i < (LANES == 1 ? 2 : 3) + (BITS > 12); i++)
        word |= TO(int, BY_LANES(GATHER)(uchar, bytes, i, BITS * LANE_STRIDE, 8)) << 8 * i;
    VEC(int) value = word >> shift & ((1 << BITS) - 1);
#if HIGH_BYTE_FIRST
    /* Of each pair, the first has its low bits last. The second reads as in the other packing. */
    value = (shift & 4) != 0 ? value : (value & 255) << 4 | value >> 8;
#endif
#if DEPTH < BITS
    /* Of the four low bits, only the lowest are in use. */
    value = value >> 4 << (DEPTH - 8) | (value & ((1 << (DEPTH - 8)) - 1));
#endif
    return TO(OUT, value);
}

/* == yuv == */
/* 4:2:2 as its luma, or as RGB by the full-range equations of BT.601 with 16 bits of fraction. */
STEP {
    size_t row_start = (size_t)(uint)Y * (uint)(site->launch->input_row_bits >> 3);
    global const uchar *row = site->input + row_start;
    int x = site->x + at_x;
    VEC(uchar) luma = BY_LANES(GATHER)(uchar, row + 2 * x, LUMA_BYTE, 2 * LANE_STRIDE, 1);
#if CHANNELS == 1
    return luma;
#else
#if LANES == 1
    uint pair = as_uint(vload4(x >> 1, row));
#else
    /* If the first lane is the second pixel of its pair, lanes at odd distances lie a pair later.
     */
    global const uchar *pairs = row + (x >> 1) * 4;
    VEC(uint) near = SHUFFLED(uint, pairs, LANE_STRIDE, 2);
    VEC(uint) later = SHUFFLED(uint, pairs + 4, LANE_STRIDE, 2);
    VEC(uint) pair = SELECT(uint, (BY_LANES(LANE)() * LANE_STRIDE & x & 1) != 0, later, near);
#endif
    VEC(int) u = TO(int, pair >> 8 * (1 - LUMA_BYTE) & 255) - 128;
    VEC(int) v = TO(int, pair >> 8 * (3 - LUMA_BYTE) & 255) - 128;
    VEC(int) chroma = channel == 0 ? 91881 * v : channel == 1 ? -22554 * u - 46802 * v : 116130 * u;
    VEC(int) value = TO(int, luma) + ((chroma + 32768) >> 16);
    return SATURATE(int, value);
#endif
}

/* == columns == */
#if BYTE_RADIUS && READS_WORDS
/* The taps add up to 256, so each sum fits in its half. */
STEP {
    const uchar taps[] = {BYTE_TAPS};
    Pair sum = PAIR_AT(0, 0) * taps[BYTE_RADIUS];
    UNROLL
    for (int dy = 1; dy <= BYTE_RADIUS; dy++)
        sum += (PAIR_AT(0, -dy) + PAIR_AT(0, dy)) * taps[BYTE_RADIUS + dy];
    return HALF_OF(sum, PAIR_SIDE);
}
#else
STEP {
    WEIGHTED_SUM(sum);
    return TO(OUT, sum);
}
#endif

/* == rows == */
#if BYTE_RADIUS && READS_WORDS
/* The window is widened by one pixel, whose tap is 0, so that it consists of whole words. */
STEP {
    const uchar taps[] = {0, BYTE_TAPS, 0};
    int extra = (at_x + BYTE_RADIUS) & 1;
    uint sum = 32768;
    UNROLL
    for (int i = 0; i <= 2 * BYTE_RADIUS; i += 2)
        sum = pair_dot(PAIR_FROM(at_x - BYTE_RADIUS - extra + i, at_y),
                       taps[i + 1 - extra] | taps[i + 2 - extra] << 8, 0, sum);
    return sum >> 16;
}
#else
STEP {
    WEIGHTED_SUM(sum);
#if FIXED_POINT
    return TO(OUT, TO(int, sum + 0.5f));
#else
    return SATURATE(float, sum);
#endif
}
#endif

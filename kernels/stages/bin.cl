/* == blocks == */
STEP {
    const SUM count = FACTOR_X * FACTOR_Y;
    VEC(SUM) sum = 0;
    /* Large blocks stay a loop over their rows, or they would take a minute to compile. */
#if FACTOR_Y <= 4
    UNROLL
#else
    _Pragma("unroll 1")
#endif
    for (int dy = 0; dy < FACTOR_Y; dy++) {
        UNROLL
        for (int dx = 0; dx < FACTOR_X; dx++)
            sum += TAP(dx, dy);
    }
#if !MEAN
    return SATURATE(SUM, sum);
#elif IS_REAL(IN)
    return sum / count;
#else
    /* Division rounds towards zero, so it is done on numbers that are not negative. */
    return TO(OUT, (sum + (SUM)(count / 2 - LEAST(IN) * count)) / count + (SUM)LEAST(IN));
#endif
}

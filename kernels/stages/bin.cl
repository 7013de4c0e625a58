/* == blocks == */
STEP {
    const SUM count = FACTOR_X * FACTOR_Y;
    VEC(SUM) sum = 0;
    UNROLL
    for (int i = 0; i < FACTOR_X * FACTOR_Y; i++)
        sum += TAP(i % FACTOR_X, i / FACTOR_X);
#if !MEAN
    return SATURATE(SUM, sum);
#elif IS_REAL(IN)
    return sum / count;
#else
    /* Division rounds towards zero, so it is done on numbers that are not negative. */
    return TO(OUT, (sum + (SUM)(count / 2 - LEAST(IN) * count)) / count + (SUM)LEAST(IN));
#endif
}

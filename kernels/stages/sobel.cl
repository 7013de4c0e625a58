/* == magnitude == */
/* Sums of narrow pixels are exact in floats, which GPUs add at twice the rate of integers. */
#if LANES == 1 && MOST(IN) <= 65535
#undef SUM
#define SUM float
#endif

#if PREFERS_PAIRS && PAIR_PHASE >= 0 && MOST(IN) == 255 && MOST(OUT) == 255 && NORM == 1 && !SCALED
STEP {
    PAIR_SOBEL(across, down);
    Pair magnitude = pair_min(small_sum(small_abs(across), small_abs(down)), BOTH(255));
    return HALF_OF(magnitude, PAIR_SIDE);
}
#else
STEP {
    SOBEL(across, down);
#if IS_REAL(IN)
    across = SELECT(float, AT(0, 0) == AT(0, 0), across, NAN); /* neither sum has the centre */
#endif
#if NORM == 1 && !SCALED
    VEC(SUM) magnitude = ABS(SUM, across) + ABS(SUM, down);
    return SATURATE(SUM, magnitude);
#else
#if NORM == 1
    VEC(float) magnitude = TO(float, ABS(SUM, across) + ABS(SUM, down));
#else
    VEC(float) x = TO(float, across), y = TO(float, down);
    VEC(float) magnitude = SQRT(x * x + y * y);
#endif
    if (SCALED)
        magnitude *= REAL_PARAMETER(0);
    return SATURATE(float, magnitude);
#endif
}
#endif

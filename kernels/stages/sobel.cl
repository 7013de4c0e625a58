/* == magnitude == */
/* Sums of narrow pixels are exact in floats, which GPUs add at twice the rate of integers. */
#if LANES == 1 && MOST(IN) <= 65535
#undef SUM
#define SUM float
#endif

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

/* == magnitude == */
STEP {
    SOBEL(across, down);
#if NORM == 1 && !SCALED
    VEC(SUM) magnitude = ABS(across) + ABS(down);
    return SATURATE(SUM, magnitude);
#else
#if NORM == 1
    VEC(float) magnitude = TO(float, ABS(across) + ABS(down));
#else
    VEC(float) x = TO(float, across), y = TO(float, down);
    VEC(float) magnitude = SQRT(x * x + y * y);
#endif
    if (SCALED)
        magnitude *= PARAMETER(0).real;
    return SATURATE(float, magnitude);
#endif
}

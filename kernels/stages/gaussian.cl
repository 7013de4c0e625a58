/* == columns == */
STEP {
    WEIGHTED_SUM(sum);
    return TO(OUT, sum);
}

/* == rows == */
STEP {
    WEIGHTED_SUM(sum);
#if FIXED_POINT
    return TO(OUT, TO(int, sum + 0.5f));
#else
    return SATURATE(float, sum);
#endif
}

/* == columns == */
STEP {
    WEIGHTED_SUM(sum);
    return TO(OUT, sum);
}

/* == rows == */
STEP {
    WEIGHTED_SUM(sum);
#if SHIFT == 16
    return TO(OUT, (TO(int, sum) + 0x8000) >> 16);
#elif SHIFT == 32
    return TO(OUT, (sum + 0x80000000L) >> 32);
#else
    return SATURATE(float, sum);
#endif
}

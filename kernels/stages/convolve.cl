/* == columns == */
STEP {
    WEIGHTED_SUM(sum);
    return sum;
}

/* == shifted == */
STEP {
    WEIGHTED_SUM(sum);
    sum += (SUM)BIAS;
#if SHIFT > 0
    /* Just under a half, and the last bit of the quotient: halves go to even. */
    sum = (sum + (SUM)((1 << (SHIFT - 1)) - 1) + (sum >> SHIFT & (SUM)1)) >> SHIFT;
#endif
    return SATURATE(SUM, sum);
}

/* == scaled == */
STEP {
    WEIGHTED_SUM(sum);
    VEC(float) value = MAD(TO(float, sum), NUMBER(float, 0), NUMBER(float, 1));
    return SATURATE(float, value);
}

/* == maxima == */
/* The greatest key that is not above the high (0) or the low (1) threshold. */
INLINE IN THIS(limit)(const Site *site, int which) {
    uint low = PARAMETER(2 * which).whole;
    int high = PARAMETER(2 * which + 1).whole;
#if FOUND
    if (FOUND >> which & 1) {
        low = site->BUFFER(levels)[2 * which];
        high = site->BUFFER(levels)[2 * which + 1];
    }
#endif
    return (IN)(upsample(high, low) << 2 | 3);
}

/* Gives 255 for a strong maximum, 1 for a weak one, else 0. */
STEP {
    IN first = THIS(limit)(site, 0), second = THIS(limit)(site, 1);
    VEC(IN) key = AT(0, 0);
    VEC(IN) odd = (key & (IN)1) != (IN)0, diagonal = (key & (IN)2) != (IN)0;
    VEC(IN) left = AT(-1, 0), right = AT(1, 0), up = AT(0, -1), down = AT(0, 1);
    VEC(IN) up_left = AT(-1, -1), down_right = AT(1, 1);
    VEC(IN) up_right = AT(1, -1), down_left = AT(-1, 1);
    /* The key that a maximum must exceed in each direction. A maximum may equal the pixel to its
     * right, and the pixel below it. */
    VEC(IN) across = MAX(left, right - (IN)4), vertical = MAX(up, down - (IN)4);
    VEC(IN) falling = MAX(up_left, down_right), rising = MAX(up_right, down_left);
    VEC(IN)
    straight = SELECT(IN, odd, vertical, across), slanted = SELECT(IN, odd, rising, falling);
    VEC(IN)
    neighbour = DIAGONALS ? SELECT(IN, diagonal, slanted, straight) : straight,
    least = (IN)MIN(first, second);
    VEC(IN) grade = SELECT(IN, key > (IN)MAX(first, second), 255, 1);
#if REAL_KEYS
    grade = SELECT(IN, key >> 2 == (IN)NAN_STRENGTH, 0, grade);
#endif
    return TO(OUT, SELECT(IN, (key & (IN)~3) > MAX(neighbour, least), grade, 0));
}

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

#if READS_WORDS && DIAGONALS
/* The same as below, for two pixels. A Pair has no negative values. */
STEP {
    IN first = THIS(limit)(site, 0), second = THIS(limit)(site, 1);
    Pair least = BOTH(MAX(MIN(first, second), 0)), most = BOTH(MAX(MAX(first, second), 0));
    Pair key = PAIR_AT(0, 0);
    Pair odd = pair_top_bits(key << 15), diagonal = pair_top_bits(key << 14);
    Pair before = PAIR_SELECT(odd, PAIR_AT(0, -1), PAIR_AT(-1, 0));
    Pair after = PAIR_SELECT(odd, PAIR_AT(0, 1), PAIR_AT(1, 0));
    Pair straight = pair_max(before, pair_max(after, BOTH(4)) - BOTH(4));
    Pair slanted = PAIR_SELECT(odd, pair_max(PAIR_AT(1, -1), PAIR_AT(-1, 1)),
                               pair_max(PAIR_AT(-1, -1), PAIR_AT(1, 1)));
    Pair neighbour = PAIR_SELECT(diagonal, slanted, straight);
    Pair grade = PAIR_EXCEEDS(key, most) | BOTH(1);
    grade &= PAIR_EXCEEDS(key & BOTH(0xfffc), pair_max(neighbour, least));
    return HALF_OF(grade, PAIR_SIDE) & 255;
}
#else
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
#endif

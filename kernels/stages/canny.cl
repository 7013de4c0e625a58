/* == gradient == */
/* Directions: 0 across, 1 down, 2 down to the right, 3 down to the left. */
STEP {
    SOBEL(across, down);
    VEC(SUM) x = ABS(SUM, across), y = ABS(SUM, down);
#if IS_REAL(SUM)
    VEC(SUM) rise = x * (13573.0f / 32768), magnitude = SQUARED ? x * x + y * y : x + y;
    VEC(int) known = TO(int, magnitude == magnitude) & TO(int, TAP(0, 0) == TAP(0, 0));
    VEC(OUT)
    strength = TO(OUT, SELECT(int, known, BY_LANES(AS)(int, float, magnitude), NAN_STRENGTH));
    VEC(OUT) shallow = TO(OUT, y < rise);
#else
    /* x times tan 22.5 degrees, rounded down. On 8 bits that is never exact, unless x is 0. */
    VEC(uint) product = TO(uint, x) * (MOST(IN) == 255 ? 2 * 13573 : 13573);
    VEC(SUM) rise = TO(SUM, product >> (MOST(IN) == 255 ? 16 : 15));
    VEC(OUT)
    strength = SQUARED ? TO(OUT, x) * TO(OUT, x) + TO(OUT, y) * TO(OUT, y) : TO(OUT, x + y);
    VEC(OUT) shallow = TO(OUT, MOST(IN) == 255 ? y <= rise : y < TO(SUM, (product + 32767) >> 15));
#endif
    VEC(OUT) diagonal = SELECT(OUT, (across < (SUM)0) == (down < (SUM)0), 2, 3);
    VEC(OUT) direction = SELECT(OUT, shallow, 0, SELECT(OUT, y > rise + (x + x), 1, diagonal));
    return strength << 2 | direction;
}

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
    VEC(IN) neighbour = SELECT(IN, diagonal, slanted, straight), least = (IN)MIN(first, second);
    VEC(IN) grade = SELECT(IN, key > (IN)MAX(first, second), 255, 1);
#if REAL_KEYS
    grade = SELECT(IN, key >> 2 == (IN)NAN_STRENGTH, 0, grade);
#endif
    return TO(OUT, SELECT(IN, (key & (IN)~3) > MAX(neighbour, least), grade, 0));
}

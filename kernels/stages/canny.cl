/* == gradient == */
/* Gives the keys that parts/edges.h describes. */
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

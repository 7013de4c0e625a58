/* == gradient == */
#if READS_WORDS && MOST(IN) == 255 && !SQUARED
/* A mask of where the small integer y exceeds x times 13573 / 32768, which is tan 22.5 degrees. */
INLINE Pair THIS(exceeds_rise)(Pair x, Pair y) {
#ifdef PTX_PAIRS
    /* 32768 y - 13568 x - 5 x, in the floats of small_sum. Rounding cannot change the sign. */
    asm("{.reg .b32 t; mul.rn.f16x2 t, %2, %3; fma.rn.f16x2 t, %1, %4, t;"
        "fma.rn.f16x2 t, %1, %5, t; set.gt.u32.f16x2 %0, t, %6;}"
        : "=r"(y)
        : "r"(x), "r"(y), "r"(BOTH(0x7800)), "r"(BOTH(0xf2a0)), "r"(BOTH(0xc500)), "r"(0));
    return y;
#else
    /* 13573 is 53 * 256 + 5. */
    Pair rise = (x * (ushort)53 + (x * (ushort)5 >> 8 & BOTH(255))) >> 7 & BOTH(511);
    return pair_top_bits(small_difference(rise, y));
#endif
}

/* The same as below, for two pixels. */
STEP {
    PAIR_SOBEL(across, down);
    Pair x = small_abs(across), y = small_abs(down);
    Pair steep = THIS(exceeds_rise)(x, small_difference(y, small_sum(x, x)));
    Pair direction = (((across ^ down) >> 15 | steep) & BOTH(1)) | (~steep & BOTH(2));
    Pair keys = small_sum(x, y) * (ushort)4 + (direction & THIS(exceeds_rise)(x, y));
    return HALF_OF(keys, PAIR_SIDE);
}
#else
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
#endif

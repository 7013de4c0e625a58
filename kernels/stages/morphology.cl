/* == extremes == */
/* The least (if ERODES) or the greatest of the taps from -REACH to REACH along one axis. */
#undef EXTREME
#undef WITHOUT_NAN

/* If only `tap` is NaN, this gives `known`. */
#if ERODES
#define EXTREME(tap, known) LESSER(tap, known)
#else
#define EXTREME(tap, known) GREATER(tap, known)
#endif

#if IS_REAL(IN)
#define WITHOUT_NAN(tap) EXTREME(tap, (VEC(float))(ERODES ? INFINITY : -INFINITY))
#else
#define WITHOUT_NAN(tap) (tap)
#endif

/* Van Herk's method, for a work-item that computes a block of pixels. The block is cut into runs as
 * long as the window, so each window is the end of one run and the start of the next. Neighbouring
 * pixels then need the same partial extremes, and the compiler computes those once. */
INLINE VEC(IN) THIS(extreme)(const Site *site, int at_x, int at_y, int channel, bool vertical) {
    const int size = 2 * REACH + 1, place = vertical ? at_y : at_x - SIDE;
    const int run_end = REACH - (place % size + size) % size;
    RANK before = 0, after = 0;
    UNROLL
    for (int i = REACH; i >= -REACH; i--) {
        RANK tap = RANK_AT(vertical ? 0 : i, vertical ? i : 0);
        before = i >= run_end ? WITHOUT_NAN(tap) : EXTREME(tap, before);
    }
    UNROLL
    for (int i = -REACH; i <= REACH; i++) {
        RANK tap = RANK_AT(vertical ? 0 : i, vertical ? i : 0);
        after = i <= run_end + 1 ? WITHOUT_NAN(tap) : EXTREME(tap, after);
    }
    RANK both = run_end == REACH ? before : EXTREME(after, before);
    return VALUE_OF(both);
}

/* Gives the step's result. Channels from COLOURS on hold the stage's input. */
INLINE VEC(OUT) THIS(finish)(const Site *site, int at_x, int at_y, int channel, VEC(IN) extreme) {
#if IS_REAL(IN) || CHANNELS > COLOURS || SUBTRACTS
    VEC(IN) own = CHANNEL_AT(INPUT_CHANNEL + channel % COLOURS, 0, 0);
    if (channel >= COLOURS)
        return own;
#endif
#if SUBTRACTS && IS_REAL(IN)
    return own - (extreme + 0.0f);
#elif SUBTRACTS
    VEC(SPAN) difference = TO(SPAN, own) - TO(SPAN, extreme);
    return SATURATE(SPAN, difference);
#elif IS_REAL(IN) && ENDS_SQUARE
    /* Adding 0 turns -0 into 0, so that the order of the comparisons does not matter. */
    return SELECT(float, IS_VALID(own), extreme + 0.0f, own);
#else
    return extreme;
#endif
}

/* == columns == */
STEP {
    VEC(IN) extreme = THIS(extreme)(site, at_x, at_y, channel % COLOURS, true);
    return THIS(finish)(site, at_x, at_y, channel, extreme);
}

/* == spaced == */
STEP {
    const int wanted = channel;
    channel %= COLOURS;
    RANK extreme = WITHOUT_NAN(RANK_AT(0, REACH));
    UNROLL
    for (int dy = -REACH; dy < REACH; dy += SPACING)
        extreme = EXTREME(RANK_AT(0, dy), extreme);
    return THIS(finish)(site, at_x, at_y, wanted, VALUE_OF(extreme));
}

/* == rows == */
#if LANES > 1 && REACH > 2
/* For vectors. Each round compares every pixel with the one `shift` further on, which nearly
 * doubles the length of the windows. So 31 taps take five rounds. */
#undef WIDEN
#define WIDEN(shift)                                                                               \
    UNROLL                                                                                         \
    for (int i = 0; (shift) > 0 && i < count; i++) {                                               \
        VEC(IN)                                                                                    \
        further = __builtin_shufflevector(parts[i], parts[MIN(i + 1, count - 1)],                  \
                                          EACH_LANE(SPACED, 0, MAX(shift, 0), 1, 1));              \
        parts[i] = EXTREME(further, parts[i]);                                                     \
    }

INLINE VEC(IN) THIS(extreme_of_row)(const Site *site, int at_x, int at_y, int channel) {
    enum { size = 2 * REACH + 1, count = 1 + (size + LANES - 2) / LANES };
    VEC(IN) parts[count];
    UNROLL
    for (int i = 0; i < count; i++)
        parts[i] = WITHOUT_NAN(AT(i * LANES - REACH, 0));
    WIDEN(1)
    WIDEN(2)
    WIDEN(MIN(4, size - 4))
    WIDEN(MIN(8, size - 8))
    WIDEN(size - 16)
    return parts[0];
}
#else
INLINE VEC(IN) THIS(extreme_of_row)(const Site *site, int at_x, int at_y, int channel) {
    return THIS(extreme)(site, at_x, at_y, channel, false);
}
#endif

STEP {
    VEC(IN) extreme = THIS(extreme_of_row)(site, at_x, at_y, channel % COLOURS);
    return THIS(finish)(site, at_x, at_y, channel, extreme);
}

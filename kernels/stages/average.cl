/* == whole sum == */
/* Pixels are counted from their type's least value, so that division rounds down. */
#if MOST(IN) > 65535
#define TOTAL long
#else
#define TOTAL uint
#endif

typedef VEC(TOTAL) State;

INLINE VEC(OUT) update(const Site *site, State *state, VEC(IN) pixels, int frames_before) {
    *state += TO(TOTAL, pixels) - (TOTAL)LEAST(IN);
    if (frames_before + 1 < GROUP_FRAMES)
        return 0;
#if DIVIDES && !IS_REAL(OUT)
    VEC(long) result = TO(long, (*state + GROUP_FRAMES / 2) / GROUP_FRAMES) + LEAST(IN);
#else
    VEC(long) result = TO(long, *state) + LEAST(IN) * GROUP_FRAMES;
#endif
#if DIVIDES && IS_REAL(OUT)
    return TO(float, result) / (float)GROUP_FRAMES;
#else
    return SATURATE(long, result);
#endif
}

/* == float sum == */
/* NaN is left out, so each pixel has a count of its own. */
typedef struct {
    FloatPair sum;
    VEC(float) count;
} State;

INLINE VEC(OUT) update(const Site *site, State *state, VEC(float) pixels, int frames_before) {
    state->sum = pair_add(state->sum, SELECT(float, IS_VALID(pixels), pixels, 0));
    state->count += SELECT(float, IS_VALID(pixels), 1, 0);
    if (frames_before + 1 < GROUP_FRAMES)
        return 0;
    VEC(float) result = DIVIDES ? state->sum.high / state->count : state->sum.high;
    result = SELECT(float, state->count > 0.0f, result, NAN);
    VEC(OUT) rounded = SATURATE(float, result);
#if DIVIDES && !IS_REAL(OUT)
    VEC(int) is_half = result - TO(float, rounded) == 0.5f;
    rounded += SELECT(OUT, is_half & TO(int, rounded < (OUT)MOST(OUT)), 1, 0);
#endif
    return rounded;
}

/* == extreme == */
#if IS_REAL(IN) || MOST(IN) > 65535
#define KEPT IN
#else
#define KEPT int
#endif

typedef struct {
    VEC(KEPT) extreme;
#if IS_REAL(IN)
    VEC(int) is_set; /* a pixel that is not NaN has come */
#endif
} State;

INLINE VEC(OUT) update(const Site *site, State *state, VEC(IN) pixels, int frames_before) {
    VEC(KEPT) own = TO(KEPT, pixels), extreme = state->extreme;
#if IS_REAL(IN)
    extreme = SELECT(KEPT, (state->is_set == 0) | (own BEYOND extreme), own, extreme);
    state->is_set |= IS_VALID(own);
#else
    extreme = frames_before ? SELECT(KEPT, own BEYOND extreme, own, extreme) : own;
#endif
    state->extreme = extreme;
    return SATURATE(KEPT, extreme);
}

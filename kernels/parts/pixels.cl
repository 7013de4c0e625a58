/* Ranks and weights of pixels of type IN. */

#define WIDE_INTEGERS (MOST(IN) > 65535)

/* PIXEL holds a pixel, and PARTIAL a block's sum of pixels or weights. */
#if IS_REAL(IN)
#define PIXEL float
#define PARTIAL float
#elif WIDE_INTEGERS
#define PIXEL IN
#define PARTIAL long
#else
#define PIXEL int
#define PARTIAL int
#endif

/* An int that sorts as the pixels do. */
INLINE VEC(int) rank_of(VEC(PIXEL) pixels) {
#if IS_REAL(IN)
    VEC(int) bits = BY_LANES(AS)(int, float, pixels + 0.0f); /* which makes -0 into 0 */
    return SORTABLE(bits);
#else
    return TO(int, pixels) ^ (MOST(IN) > INT_MAX ? INT_MIN : 0);
#endif
}

/* For a valid pixel above the level, `above` is 1 and `excess` is its distance from the level or,
 * for integers, from LEVEL_BASE. For other pixels both are 0. */
typedef struct {
    VEC(PARTIAL) excess, above;
} Weight;

INLINE Weight weight_of(const Site *site, VEC(PIXEL) pixels, VEC(int) valid) {
    VEC(PARTIAL) excess = TO(PARTIAL, pixels) - (PARTIAL)LEVEL_BASE;
    VEC(int) above = valid & TO(int, excess > (PARTIAL)0);
#if IS_REAL(IN)
    excess -= LEVEL_REST;
#endif
    return (Weight){SELECT(PARTIAL, above, excess, 0), SELECT(PARTIAL, above, 1, 0)};
}

/* A level is LEVEL_BASE plus LEVEL_REST, and a pixel of type IN is above it exactly if it is above
 * LEVEL_BASE. For float pixels the base is the greatest float that is not above the level. For
 * integers it is a long: the level rounded down, and kept within LEAST(IN) - 1 and MOST(IN). */

#undef LEVEL_WORD
#undef LEVEL_BASE
#undef ABOVE_LEVEL

#if LEVEL_IS_MEASURED
#define LEVEL_WORD(index) site->BUFFER(level)[index]
#else
#define LEVEL_WORD(index) PARAMETER(LEVEL_PARAMETERS + (index)).whole
#endif

#define LEVEL_REST as_float(LEVEL_WORD(2))

/* ABOVE_LEVEL(pixels) is the comparison for a VEC(IN). NaN is not above any level. */
#if IS_REAL(IN)
#define LEVEL_BASE as_float(LEVEL_WORD(0))
#define ABOVE_LEVEL(pixels) ((pixels) > LEVEL_BASE)
#else
#define LEVEL_BASE upsample(LEVEL_WORD(1), (uint)LEVEL_WORD(0))
#define ABOVE_LEVEL(pixels)                                                                        \
    (((pixels) > (IN)MAX(LEVEL_BASE, LEAST(IN))) | ((VEC(IN))(IN)(LEVEL_BASE < LEAST(IN)) != (IN)0))
#endif

/* The kernels' side of ordinals.h. */

/* == shared == */
/* A pixel's ordinal is a uint that sorts as the pixels do, and is 0 for the least integer of the
 * type. Both zeros of a float have the same ordinal, and NaN lies beyond the infinities. */
INLINE VEC(uint) ordinals_of(VEC(IN) pixels) {
#if IS_REAL(IN)
    VEC(int) bits = BY_LANES(AS)(int, float, pixels + 0.0f);
    return TO(uint, SORTABLE(bits) ^ INT_MIN);
#else
    return TO(uint, pixels) - (uint)LEAST(IN);
#endif
}

/* The reverse, for one pixel. */
#if IS_REAL(IN)
#define VALUE_OF(ordinal) as_float(SORTABLE((int)(ordinal) ^ INT_MIN))
#define SOFT_VALUE_OF(ordinal) soft_float(VALUE_OF(ordinal))
#define IS_FINITE(pixels) (REAL_ABS(pixels) <= FLT_MAX)
#else
#define VALUE_OF(ordinal) ((long)(ordinal) + LEAST(IN))
#define SOFT_VALUE_OF(ordinal) soft_whole(VALUE_OF(ordinal))
#define IS_FINITE(pixels) ((VEC(int))(-1))
#endif

#define LANE_OF(T, vector, lane) ((T *)&(vector))[lane]

/* Two ordinals from the buffer of ordinals_add_extremes. Without finite pixels, the least is above
 * the greatest. */
#define LEAST_ORDINAL (~site->BUFFER(extremes)[0])
#define GREATEST_ORDINAL (site->BUFFER(extremes)[1])
#define clear_extremes() (site->BUFFER(extremes)[0] = site->BUFFER(extremes)[1] = 0)

/* == extremes == */
KERNEL {
    local uint found[2];
    ENTER_SITE;
    if (ITEM == 0)
        found[0] = found[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    VEC(uint) inverted_least = 0, greatest = 0;
    const int rows = (launch.height - 1) / get_num_groups(0) + 1, top = get_group_id(0) * rows;
    for (int y = top; y < min(top + rows, launch.height); y++) {
        for (int x = ITEM * BLOCK_WIDTH; x < launch.width; x += GROUP_X * BLOCK_WIDTH) {
            UNROLL
            for (int part = 0; part < 4; part++) {
                VEC(IN) pixels = read_block(site, x, y, part);
                VEC(int) inside = BY_LANES(LANE)() < launch.width - x - part * LANES;
                VEC(int) valid = inside & IS_FINITE(pixels);
                VEC(uint) ordinals = ordinals_of(pixels);
                inverted_least = MAX(inverted_least, SELECT(uint, valid, ~ordinals, 0));
                greatest = MAX(greatest, SELECT(uint, valid, ordinals, 0));
            }
        }
    }
    for (int lane = 0; lane < LANES; lane++) {
        atomic_max(&found[0], LANE_OF(uint, inverted_least, lane));
        atomic_max(&found[1], LANE_OF(uint, greatest, lane));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = ITEM; i < 2; i += GROUP_X)
        atomic_max(&BUFFER(extremes)[i], found[i]);
}

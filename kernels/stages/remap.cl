/* == position == */
/* A position along one axis of the input: the pixel at or before it, and the distance from that. */
typedef struct {
    VEC(int) pixel;
    VEC(float) fraction;
} Position;

/* == map == */
/* Where the result's pixels from (x, y) on lie along an axis. The map has no value under -1. */
INLINE Position find_position(const Site *site, int x, int y, int axis) {
    const struct launch *launch = site->launch;
    global const float *row = site->BUFFER(positions) + (axis * launch->height + y) * launch->width;
    VEC(float) position = *(global const LOOSE(float, LANES) *)(row + x);
    VEC(int) pixel = SELECT(int, position < 0.0f, -1, TO(int, position));
    return (Position){pixel, position - TO(float, pixel)};
}

/* == rotation == */
#define FIXED_POINT(i)                                                                             \
    upsample(PARAMETER(ROTATION + 2 * (i) + 1).whole, (uint)PARAMETER(ROTATION + 2 * (i)).whole)

INLINE Position find_position(const Site *site, int x, int y, int axis) {
    long cosine = FIXED_POINT(0), sine = FIXED_POINT(1), first = FIXED_POINT(2 + axis);
    long across = axis ? -sine : cosine, down = axis ? cosine : sine;
    VEC(long) position = first + x * across + y * down + TO(long, BY_LANES(LANE)()) * across;
    VEC(int) fraction = TO(int, position >> (FRACTION_BITS - 24)) & 0xffffff;
    return (Position){TO(int, position >> FRACTION_BITS), TO(float, fraction) * 0x1p-24f};
}

/* == bilinear == */
#define ROWS (SERIAL ? 1 : 2)

/* Two neighbouring pixels along an axis. The first is inside the input. One that is outside, or is
 * not needed, has a weight of 0. */
typedef struct {
    VEC(int) first;
    VEC(float) weights[2];
} Neighbours;

INLINE Neighbours neighbours_of(Position position, int size) {
    VEC(int) pixel = position.pixel;
    VEC(float) before_frame = SELECT(float, pixel == -1, position.fraction, 0.0f);
    Neighbours result;
    result.first = MIN(MAX(pixel, (VEC(int))0), (VEC(int))(size - 1));
    result.weights[0] =
        SELECT(float, pixel == result.first, 1.0f - position.fraction, before_frame);
    result.weights[1] = SELECT(float, TO(uint, pixel) < (uint)(size - 1), position.fraction, 0.0f);
    return result;
}

/* A pixel whose weight is 0 is left out, so that NaN does not spread from it. */
INLINE VEC(float) blend(const Neighbours *neighbours, VEC(float) first, VEC(float) second) {
#if IS_REAL(OUT)
    first = SELECT(float, neighbours->weights[0] != 0.0f, first, 0.0f);
    second = SELECT(float, neighbours->weights[1] != 0.0f, second, 0.0f);
#endif
    return neighbours->weights[0] * first + neighbours->weights[1] * second;
}

#define LANES_OF(T)                                                                                \
    union {                                                                                        \
        VEC(T) all;                                                                                \
        T lanes[LANES];                                                                            \
    }

/* The four pixels around each position. The right ones may lie one past the end of their row. */
INLINE void read_corners(const Site *site, VEC(int) left, VEC(int) top, VEC(int) bottom,
                         int channel, VEC(float) * corners) {
#if LANES > 1
    LANES_OF(int) columns = {left}, rows[2] = {{top}, {bottom}};
    LANES_OF(OUT) values[4];
    /* Addresses that are computed in vectors cost more to take apart than they save. */
    _Pragma("clang loop vectorize(disable)") for (int lane = 0; lane < LANES; lane++) {
        UNROLL
        for (int i = 0; i < 4; i++)
            values[i].lanes[lane] = read_channel_pixel(site, columns.lanes[lane] + i % 2,
                                                       rows[i / 2].lanes[lane], channel);
    }
    UNROLL
    for (int i = 0; i < 4; i++)
        corners[i] = TO(float, values[i].all);
#else
    UNROLL
    for (int i = 0; i < 4; i++)
        corners[i] = read_channel_pixel(site, left + i % 2, i / 2 ? bottom : top, channel);
#endif
}

INLINE void interpolate(const Site *site, int x, int y, VEC(OUT) * values) {
    int width = PARAMETER(INPUT_SIZE).whole, height = PARAMETER(INPUT_SIZE + 1).whole;
    Neighbours across = neighbours_of(find_position(site, x, y, 0), width);
    Neighbours down = neighbours_of(find_position(site, x, y, 1), height);
    VEC(int) bottom = MIN(down.first + 1, (VEC(int))(height - 1));
    UNROLL
    for (int channel = 0; channel < CHANNELS; channel++) {
        VEC(float) corners[4];
        read_corners(site, across.first, down.first, bottom, channel, corners);
        VEC(float)
        value = blend(&down, blend(&across, corners[0], corners[1]),
                      blend(&across, corners[2], corners[3]));
        values[channel] = SATURATE(float, value);
    }
}

KERNEL {
    ENTER_SITE;
    FOR_EACH_CELL(x, y, LANES, ROWS, 32) {
        VEC(OUT) values[ROWS][CHANNELS];
        UNROLL
        for (int i = 0; i < ROWS; i++)
            interpolate(site, x, min(y + i, launch.height - 1), values[i]);
        UNROLL
        for (int i = 0; i < ROWS; i++)
            if (y + i < launch.height)
                store_pixels(values[i], launch.width - x, RESULT_AT(x, y + i));
    }
}

/* == gradient == */
/* Gives the keys that parts/edges.h describes. The border is mirrored, so the gradient across the
 * frame's side is 0, and a point always has both of its neighbours. */
STEP {
    VEC(float) across = 0.5f * (AT(1, 0) - AT(-1, 0)), down = 0.5f * (AT(0, 1) - AT(0, -1));
    VEC(float) square = across * across + down * down;
    VEC(int) bits = BY_LANES(AS)(int, float, square) >> DROPPED_BITS;
    VEC(int) strength = SELECT(int, IS_VALID(square) & IS_VALID(AT(0, 0)), bits, NAN_STRENGTH);
    return strength << 2 | SELECT(int, ABS(float, across) > ABS(float, down), 0, 1);
}

/* == choose == */
#define IS_EDGE(pixels) ((pixels) != (IN)0)

INLINE uint choose(const Site *site, int word) {
    READ_WORD(bits, word, IS_EDGE);
    return bits;
}

/* == refine == */
INLINE float2 gradient_at(const Site *site, int2 pixel) {
    const int width = site->launch->width;
    global const float *at = site->BUFFER(blurred) + pixel.y * width + pixel.x;
    int across = pixel.x > 0 && pixel.x < width - 1;
    int down = pixel.y > 0 && pixel.y < site->launch->height - 1 ? width : 0;
    return 0.5f * (float2)(at[across] - at[-across], at[down] - at[-down]);
}

INLINE float length_of(float2 gradient) {
    return sqrt(gradient.x * gradient.x + gradient.y * gradient.y);
}

/* The point is at the top of the parabola through the gradient's lengths at three pixels. */
INLINE void write_record(const Site *site, int word, int bit, int row, global void *record) {
    int2 pixel = (int2)((uint)word % WORDS_ACROSS * 32 + bit, (uint)word / WORDS_ACROSS);
    float2 gradient = gradient_at(site, pixel);
    int2 axis = fabs(gradient.x) > fabs(gradient.y) ? (int2)(1, 0) : (int2)(0, 1);
    float middle = length_of(gradient);
    float rise = middle - length_of(gradient_at(site, pixel - axis));
    float fall = middle - length_of(gradient_at(site, pixel + axis));
    float offset = (rise - fall) / (2 * (rise + fall));
    offset = IS_VALID(offset) ? clamp(offset, -0.5f, 0.5f) : 0;
    *(global float4 *)record =
        (float4)(convert_float2(pixel) + offset * convert_float2(axis), gradient);
}

/* Bit i of a word is the pixel i places to the right of the word's first. Words are numbered in
 * reading order, and bits past the end of a row are 0. These macros need a `site`. */
#define WORDS_ACROSS ((site->launch->width + 31) / 32)
#define WORD_COUNT (WORDS_ACROSS * site->launch->height)

/* Runs `index` through this work-item's share of `count` things. The shares are in the order of the
 * work-items. */
#define SHARE_SIZE(count) (((uint)(count)-1) / (uint)get_global_size(0) + 1)
#define FOR_OWN_SHARE(index, count)                                                                \
    for (int index = get_global_id(0) * SHARE_SIZE(count),                                         \
             share_end = min(index + (int)SHARE_SIZE(count), count);                               \
         index < share_end; index++)

/* Of a word that is not 0. */
INLINE int lowest_bit(uint bits) {
    return 31 - clz(bits & -bits);
}

/* The first stretch of neighbouring bits that are set. */
INLINE uint lowest_run(uint bits) {
    return bits & ~(bits + (bits & -bits));
}

INLINE uint lanes_or(VEC(uint) bits) {
#if LANES == 1
    return bits;
#else
    uint4 quad = bits.lo.lo | bits.lo.hi | bits.hi.lo | bits.hi.hi;
    return quad.x | quad.y | quad.z | quad.w;
#endif
}

/* Declares `name` as the mask's word number `word`, in a step that reads pixels. `test` is a macro
 * that compares a VEC(IN). */
#define READ_WORD(name, word, test)                                                                \
    const int word_x = (uint)(word) % WORDS_ACROSS * 32, word_y = (uint)(word) / WORDS_ACROSS;     \
    const int last_x = site->launch->width - 1;                                                    \
    VEC(uint) lane_bits = 0;                                                                       \
    UNROLL                                                                                         \
    for (int i = 0; i < 32; i += LANES) {                                                          \
        int block_x = min(word_x + i / BLOCK_WIDTH * BLOCK_WIDTH, last_x & ~3);                    \
        VEC(IN) pixels = read_block(site, block_x, word_y, i / LANES % 4);                         \
        VEC(uint) bit = (VEC(uint))1 << TO(uint, i + BY_LANES(LANE)());                            \
        lane_bits |= SELECT(uint, test(pixels), bit, 0);                                           \
    }                                                                                              \
    const uint name = lanes_or(lane_bits) & ~0u >> max(word_x + 31 - last_x, 0)

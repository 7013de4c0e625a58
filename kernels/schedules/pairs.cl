/* For GPUs. A Pair is two neighbouring pixels of up to 16 bits in one register, so that one
 * instruction works on both. A step computes the Pair that holds its pixel, and returns one half.
 * The compiler sees that both pixels need the same operations, and does them once.
 *
 * A Pair may be a plain integer. So no sum or product may leave the range 0 to 65535, and a shift
 * may fill one half with bits of the other. */

#ifndef HAS_PAIR
#define HAS_PAIR

/* Sorting in pairs helps on any GPU, but arithmetic in pairs needs the instructions below. A CPU
 * runs the schedules for GPUs only in tests, which should cover that arithmetic. */
#if defined(PTX_PAIRS) || defined(COMPILES_FOR_CPU)
#define PREFERS_PAIRS 1
#else
#define PREFERS_PAIRS 0
#endif

/* The second branch defines what each function does. */
#ifdef PTX_PAIRS
typedef uint Pair;
#define JOINED(a, b) upsample((ushort)(b), (ushort)(a))
#define PAIR_OF(a, b) (MOST(IN) == 255 ? pair_of_bytes(a, b) : JOINED(a, b))
#define HALF_OF(pair, side) ((side) ? (pair) >> 16 : (pair)&0xffff)
#define BOTH(value) ((uint)(value)*0x10001u)

/* Uses a multiplication, because the unit that shuffles bytes is busy with the comparisons. */
INLINE Pair pair_of_bytes(uint a, uint b) {
    asm("mad.lo.u32 %0, %2, 65536, %1;" : "=r"(a) : "r"(a), "r"(b));
    return a;
}

INLINE Pair pair_min(Pair a, Pair b) {
    asm("min.u16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
    return a;
}

INLINE Pair pair_max(Pair a, Pair b) {
    asm("max.u16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
    return a;
}

/* Each hexadecimal digit of `choice` picks a byte: 0 to 3 from a, and 4 to 7 from b. Adding 8 to a
 * digit fills the byte with its top bit. */
INLINE uint pick_bytes(uint a, uint b, uint choice) {
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(a) : "r"(a), "r"(b), "r"(choice));
    return a;
}

INLINE Pair pair_top_bits(Pair pair) {
    return pick_bytes(pair, 0, 0xbb99);
}

INLINE Pair pair_in_words(uint word, uint next, int first, int size) {
    if (size == 2)
        return first ? pick_bytes(word, next, 0x5432) : word;
    return first < 3 ? pick_bytes(word, 0, 0x4140 + 0x101 * first)
                     : pick_bytes(word, pick_bytes(next, 0, 0x4140), 0x5453);
}

INLINE uint pair_dot(Pair pair, uint bytes, int side, uint sum) {
    if (side)
        asm("dp2a.hi.u32.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(pair), "r"(bytes), "r"(sum));
    else
        asm("dp2a.lo.u32.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(pair), "r"(bytes), "r"(sum));
    return sum;
}

/* The bits of an integer up to 2048, read as a float of 16 bits, are that many times the least such
 * float. So these floats need no conversion, and they leave the integer unit free. */
INLINE Pair small_sum(Pair a, Pair b) {
    asm("add.rn.f16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
    return a;
}

INLINE Pair small_difference(Pair a, Pair b) {
    asm("sub.rn.f16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
    return a;
}

INLINE Pair small_plus_twice(Pair a, Pair b) {
    asm("fma.rn.f16x2 %0, %2, %3, %1;" : "=r"(a) : "r"(a), "r"(b), "r"(BOTH(0x4000)));
    return a;
}

INLINE Pair small_abs(Pair a) {
    asm("abs.f16x2 %0, %1;" : "=r"(a) : "r"(a));
    return a;
}
#else
typedef ushort2 Pair;
#define JOINED(a, b) (ushort2)((ushort)(a), (ushort)(b))
#define PAIR_OF JOINED
#define HALF_OF(pair, side) ((side) ? (pair).y : (pair).x)
#define BOTH(value) ((ushort2)((ushort)(value)))
#define pair_min min
#define pair_max max

/* Fills each half with its top bit. */
INLINE Pair pair_top_bits(Pair pair) {
    return as_ushort2(as_short2(pair) >> 15);
}

/* Pixels `first` and `first` + 1 of two words in a row. A pixel has `size` bytes. */
INLINE Pair pair_in_words(uint word, uint next, int first, int size) {
    int bits = 8 * size, mask = (1 << bits) - 1, second = (first + 1) * bits;
    return PAIR_OF(word >> first * bits & mask, (second < 32 ? word >> second : next) & mask);
}

/* Adds the products of the pair with the low (0) or the high (1) two bytes to `sum`. */
INLINE uint pair_dot(Pair pair, uint bytes, int side, uint sum) {
    return sum + pair.x * (bytes >> 16 * side & 255) + pair.y * (bytes >> (16 * side + 8) & 255);
}

/* For small integers, from -2048 to 2048. Of a negative one, only the top bit is known: it is 1. */
#define small_sum(a, b) ((a) + (b))
#define small_difference(a, b) ((a) - (b))
#define small_plus_twice(a, b) ((a) + (b) * (ushort)2)
#define small_abs(a) abs(as_short2(a))
#endif

/* All bits of a half are set where a > b. Both are less than 32768. */
#define PAIR_EXCEEDS(a, b) pair_top_bits(BOTH(32767) + (a) - (b))
#define PAIR_SELECT(mask, yes, no) (((yes) & (mask)) | ((no) & ~(mask)))

/* Which half of its Pair the step's pixel is. */
#define PAIR_SIDE ((at_x + PAIR_PHASE) & 1)

/* The input's Pair at an offset from the step's own Pair. If READS_WORDS is 1, the input has 8 or
 * 16 bits and is read in whole words. PAIR_FROM needs that, and counts from the site. */
#define PAIR_AT(dx, dy) JOIN(PAIR_AT, _, READS_WORDS)((dx)-PAIR_SIDE, dy)
#define PAIR_AT_0(dx, dy) JOINED(AT(dx, dy), AT((dx) + 1, dy))
#define PAIR_AT_1(dx, dy) PAIR_FROM(at_x + (dx), at_y + (dy))
#define PAIR_FROM(x, y)                                                                            \
    pair_in_words(BELOW(word)(site, x, y, channel), BELOW(word)(site, (x) + 1, y, channel),        \
                  (x) & (4 / sizeof(IN) - 1), sizeof(IN))

/* Declares the two Sobel gradients of 8-bit pixels, as small integers. */
#define PAIR_SOBEL(across, down)                                                                   \
    Pair across = small_plus_twice(small_sum(ROW_SLOPE(-1), ROW_SLOPE(1)), ROW_SLOPE(0));          \
    Pair down = small_difference(ROW_TOTAL(1), ROW_TOTAL(-1))
#define ROW_SLOPE(dy) small_difference(PAIR_AT(1, dy), PAIR_AT(-1, dy))
#define ROW_TOTAL(dy) small_plus_twice(small_sum(PAIR_AT(-1, dy), PAIR_AT(1, dy)), PAIR_AT(0, dy))
#endif

/* The macros that steps and schedules use (docs/architecture.md, "Adding a stage").
 *
 * A pass is a stack of levels: the load, then one for each step. The emitter repeats a level's
 * text with its own definitions of LEVEL, IN, OUT, LANES and so on, so every macro here takes its
 * meaning from the level in which it is used. */

/* == common == */

/* Only MAD may fuse, so that a result does not depend on what else is in the kernel. */
#pragma OPENCL FP_CONTRACT OFF

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define JOIN_EXPANDED(a, b, c) a##b##c
#define JOIN(a, b, c) JOIN_EXPANDED(a, b, c)
#define THIS(name) JOIN(name, _, LEVEL)
#define BELOW(name) JOIN(name, _, LEVEL_BELOW)

/* Clang's prefetch needs a runtime that compiles straight for the CPU. The address is an integer,
 * because it may lie outside the buffer. */
#if defined(__x86_64__) || defined(__aarch64__)
#define COMPILES_FOR_CPU
#define PREFETCH(address, for_writing) __builtin_prefetch((void *)(address), for_writing)
#else
#define PREFETCH(address, for_writing)
#endif

/* The host defines EACH_BUFFER(f) as f(number, type) for each buffer that the pass's steps bind. */
#define BUFFER(name) JOIN(buffer, _, BUFFER_##name)
#define BUFFER_PARAMETER(number, type) , global type *restrict buffer_##number
#define BUFFER_FIELD(number, type) global type *buffer_##number;
#define BUFFER_VALUE(number, type) , buffer_##number
#define BUFFER_OF_FRAME(number, type)                                                              \
    , buffer_##number = (global type *)((global uchar *)buffer_##number + FRAME_OFFSET(number))

#define INPUT_RESTRICT restrict /* a global step that writes to its input redefines this */
#define KERNEL_PARAMETERS                                                                          \
    const struct launch launch, global const uchar *INPUT_RESTRICT input,                          \
        global uchar *restrict output EACH_BUFFER(BUFFER_PARAMETER)

/* Every kernel begins with this, and then sees only its own frame of the batch. A launch without
 * pixels and buffers makes the driver finish compiling. */
#define FRAME_OFFSET(number)                                                                       \
    (launch.offsets[number] + (int)get_group_id(2) * launch.pitches[number])
#define ENTER_FRAME                                                                                \
    if (!launch.width)                                                                             \
        return;                                                                                    \
    input += FRAME_OFFSET(INPUT_BUFFER),                                                           \
        output += FRAME_OFFSET(OUTPUT_BUFFER) EACH_BUFFER(BUFFER_OF_FRAME)

/* Where a level is evaluated. Offsets from (x, y) are constants once loops are unrolled. */
#define SITE_FIELDS                                                                                \
    global const uchar *input;                                                                     \
    const struct launch *launch;                                                                   \
    EACH_BUFFER(BUFFER_FIELD)                                                                      \
    int x, y
#define SITE_START input, &launch EACH_BUFFER(BUFFER_VALUE)

/* Each type's least and greatest value, kind, and the type of a comparison of its vectors. The
 * values are literals, because #if cannot read every driver's LONG_MAX. */
#define FACTS_uchar(pick) pick(0L, 255L, WHOLE, char)
#define FACTS_ushort(pick) pick(0L, 65535L, WHOLE, short)
#define FACTS_short(pick) pick(-32768L, 32767L, WHOLE, short)
#define FACTS_uint(pick) pick(0L, 4294967295L, WHOLE, int)
#define FACTS_int(pick) pick(-2147483648L, 2147483647L, WHOLE, int)
#define FACTS_long(pick) pick(-0x7fffffffffffffffL - 1, 0x7fffffffffffffffL, WHOLE, long)
#define FACTS_float(pick) pick(0L, 0L, REAL, int)
#define PICK_LEAST(least, most, kind, mask) (least)
#define PICK_MOST(least, most, kind, mask) (most)
#define PICK_KIND(least, most, kind, mask) kind
#define PICK_MASK(least, most, kind, mask) mask
#define LEAST(T) JOIN(FACTS, _, T)(PICK_LEAST)
#define MOST(T) JOIN(FACTS, _, T)(PICK_MOST)
#define KIND(T) JOIN(FACTS, _, T)(PICK_KIND)
#define MASK(T) JOIN(FACTS, _, T)(PICK_MASK)
#define IS_REAL(T) (MOST(T) == 0) /* also for #if */

/* LANES neighbouring values of type T, and what works alike on one lane and on many. */
#define VEC(T) JOIN(T, _x, LANES)
#define FOR_LANES(name) JOIN(name, _x, LANES)
#define BY_LANES(name) JOIN(name, _, JOIN(WITH, _, LANES))
#define WITH_1 ONE
#define WITH_16 MANY
#define WITH_32 MANY
#define WITH_64 MANY
#define TO(T, value) BY_LANES(TO)(T, value)
#define SELECT(T, condition, yes, no) (TO(MASK(T), condition) ? (VEC(T))(yes) : (VEC(T))(no))
#define IS_VALID(value) ((value) == (value)) /* not NaN */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ABS(T, a) JOIN(KIND(T), _, ABS)(a)
#define WHOLE_ABS(a) MAX(a, -(a))
#define REAL_ABS(a) FOR_LANES(absolute)(a)
#define MAD(a, b, c) FOR_LANES(multiply_add)(a, b, c)
#define SQRT(a) FOR_LANES(root)(a)

/* Turns the bits of a float into an int that sorts as the floats do, and back again. */
#define SORTABLE(bits) ((bits) ^ ((bits) >> 31 & INT_MAX))

/* `value`, a variable of type VEC(T), as the nearest OUT. Halves go to even, and NaN to 0. */
#define SATURATE(T, value) JOIN(KIND(T), _AS_, KIND(OUT))(T, value)
#define REAL_AS_REAL(T, value) (value)
#define WHOLE_AS_REAL(T, value) TO(float, value)
#define REAL_AS_WHOLE(T, value) BY_LANES(ROUND)(OUT, value)
#define WHOLE_AS_WHOLE(T, value)                                                                   \
    TO(OUT,                                                                                        \
       MIN(MAX(value, (VEC(T))(T)MAX(LEAST(T), LEAST(OUT))), (VEC(T))(T)MIN(MOST(T), MOST(OUT))))

/* A step is the body of this function. It gives one channel of the pixel at (X, Y). */
#define STEP INLINE VEC(OUT) THIS(compute)(const Site *site, int at_x, int at_y, int channel)
#define CHANNEL_AT(c, dx, dy) THIS(tap)(site, at_x, at_y, dx, dy, c)
#define AT(dx, dy) CHANNEL_AT(channel, dx, dy)
#define X (site->x + at_x + BY_LANES(LANE)() * LANE_STRIDE)
#define Y (site->y + at_y)
#define PARAMETER(index) site->launch->parameters[FIRST_PARAMETER + (index)]
#define NUMBER(T, index) ((VEC(T))(T)JOIN(KIND(T), _, PARAMETER)(index))
#define WHOLE_PARAMETER(index) PARAMETER(index).whole
/* Mesa's rusticl can compile a kernel wrongly if it reads the union's float. */
#define REAL_PARAMETER(index) as_float(PARAMETER(index).whole)

/* For steps that add up their taps in a wider type, SUM. matrix.c writes the TERMS. */
#define TAP(dx, dy) TO(SUM, AT(dx, dy))
#define WEIGHTED_SUM(name)                                                                         \
    VEC(SUM) terms = 0;                                                                            \
    TERMS                                                                                          \
    VEC(SUM) name = terms
#define TERM(weight, taps) terms = PLUS_TERM(weight, taps, terms);
#define PLUS_TERM(weight, taps, sum) JOIN(KIND(SUM), _, TERM)((VEC(SUM))(SUM)(weight), taps, sum)
#define WHOLE_TERM(weight, taps, sum) ((weight) * (taps) + (sum))
#define REAL_TERM(weight, taps, sum) MAD(weight, taps, sum)

/* Declares the two Sobel gradients, of type SUM. Neighbouring pixels share the differences. */
#define SOBEL(across, down)                                                                        \
    VEC(SUM) across = PLUS_TERM(2, ACROSS(0), ACROSS(-1) + ACROSS(1));                             \
    VEC(SUM) down = PLUS_TERM(2, DOWN(0), DOWN(-1) + DOWN(1))
#define ACROSS(dy) (TAP(1, dy) - TAP(-1, dy))
#define DOWN(dx) (TAP(dx, 1) - TAP(dx, -1))

/* A barrier for local memory. If a branch is the very next instruction after a barrier, PoCL 3.1
 * makes all work-items take the way of the first. */
INLINE void barrier_before_branch(void) {
    barrier(CLK_LOCAL_MEM_FENCE);
#ifdef COMPILES_FOR_CPU
    volatile int separator = 0;
#endif
}

/* The coordinate inside 0..size-1 that stands for `i`. With a `period` of 2, odd and even
 * coordinates are two images, as the colours of a mosaic are. */
INLINE int locate(int i, int size, int border, int period) {
    int phase = i & (period - 1);
    int count = max((size - phase + period - 1) / period, 1);
    i >>= period - 1;
    if (border == BORDER_MIRROR) {
        uint cycle = max(2 * count - 2, 1), turn = abs(i) % cycle;
        i = min(turn, cycle - turn);
    } else {
        int inset = border == BORDER_INSET && count > 2;
        i = clamp(i, inset, count - 1 - inset);
    }
    return period == 1 ? i : min(i * period + phase, size - 1);
}

/* == one lane == */

/* Registers have 32 bits: a narrower type would only add instructions that cut values short. */
typedef int char_x1, uchar_x1, short_x1, ushort_x1, int_x1;
typedef uint uint_x1;
typedef long long_x1;
typedef float float_x1;

/* LOOSE is a vector type at any address. With one lane, it is the type itself. */
#define uchar_loose_x1 uchar
#define ushort_loose_x1 ushort
#define short_loose_x1 short
#define uint_loose_x1 uint
#define int_loose_x1 int
#define long_loose_x1 long
#define float_loose_x1 float
#define LOOSE(T, lanes) JOIN(T, _loose_x, lanes)

#define LANE_ONE() 0
#define TO_ONE(T, value) ((JOIN(T, _x, 1))(value))
#define AS_ONE(T, RAW, value) JOIN(as, _, T)((RAW)(value))
#define GATHER_ONE(T, pointer, first, numerator, denominator) ((JOIN(T, _x, 1))(pointer)[first])
#define root_x1 sqrt
#define absolute_x1 fabs

/* A saturating conversion should turn NaN into 0, but Mesa's does not. NVIDIA's needs no help. */
#ifdef __NV_CL_C_VERSION
#define ROUND_ONE(T, value) JOIN(convert_, T, _sat_rte)(value)
#else
#define ROUND_ONE(T, value) JOIN(convert_, T, _sat_rte)(isnan(value) ? 0.0f : (value))
#endif

INLINE float multiply_add_x1(float a, float b, float c) {
#pragma OPENCL FP_CONTRACT ON
    return a * b + c;
}

/* Four values that one instruction loads or stores. */
#define QUAD(T) JOIN(T, 4, )
#define QUAD_PART(quad, i)                                                                         \
    ((i) == 0 ? (quad).x : (i) == 1 ? (quad).y : (i) == 2 ? (quad).z : (quad).w)

/* == level == */

/* What AT reads: the level below, near the pixel or, if this step resamples, near its source. */
INLINE VEC(IN) THIS(tap)(const Site *site, int x, int y, int dx, int dy, int channel) {
#if RESAMPLES
    Site source = *site;
    source.x = site->x * FACTOR_X + PARAMETER(0).whole;
    source.y = site->y * FACTOR_Y + PARAMETER(1).whole;
    return BELOW(get)(&source, x * FACTOR_X + dx, y * FACTOR_Y + dy, channel);
#else
    return BELOW(get)(site, x + dx, y + dy, channel);
#endif
}

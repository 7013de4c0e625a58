/* Wide vectors for CPUs. OpenCL's own vectors have at most 16 lanes, which is half a register of
 * 16-bit pixels. So these are the vectors of Clang, on which PoCL and Intel's CPU runtime are
 * built. With other compilers there is one lane. */

#ifdef __clang__
#define MANY_LANES BLOCK_X
#define LANES MANY_LANES

/* Without it, Clang uses half of each AVX-512 register. */
#define FULL_WIDTH __attribute__((min_vector_width(512)))

#define DECLARE_VECTOR(T)                                                                          \
    typedef T VEC(T) __attribute__((ext_vector_type(LANES)));                                      \
    typedef T JOIN(T, _loose_x, LANES) __attribute__((ext_vector_type(LANES), aligned(1)))
DECLARE_VECTOR(char);
DECLARE_VECTOR(uchar);
DECLARE_VECTOR(short);
DECLARE_VECTOR(ushort);
DECLARE_VECTOR(int);
DECLARE_VECTOR(uint);
DECLARE_VECTOR(long);
DECLARE_VECTOR(float);

/* f(lane, ...) for each lane, with commas between. */
#define EACH_4(f, i, ...)                                                                          \
    f((i), __VA_ARGS__), f((i) + 1, __VA_ARGS__), f((i) + 2, __VA_ARGS__), f((i) + 3, __VA_ARGS__)
#define EACH_8(f, i, ...) EACH_4(f, i, __VA_ARGS__), EACH_4(f, (i) + 4, __VA_ARGS__)
#define EACH_16(f, i, ...) EACH_8(f, i, __VA_ARGS__), EACH_8(f, (i) + 8, __VA_ARGS__)
#define EACH_32(f, i, ...) EACH_16(f, i, __VA_ARGS__), EACH_16(f, (i) + 16, __VA_ARGS__)
#define EACH_64(f, i, ...) EACH_32(f, i, __VA_ARGS__), EACH_32(f, (i) + 32, __VA_ARGS__)
#define EACH_LANE(f, i, ...) JOIN(EACH, _, MANY_LANES)(f, i, __VA_ARGS__)
#define SPACED(lane, first, numerator, denominator) ((first) + (lane) * (numerator) / (denominator))

#define LANE_MANY() ((VEC(int))(EACH_LANE(SPACED, 0, 0, 1, 1)))
#define TO_MANY(T, value) __builtin_convertvector(value, VEC(T))
#define AS_MANY(T, RAW, value) __builtin_astype(value, VEC(T))

/* Lane i is pointer[first + i * numerator / denominator], by one load and a shuffle. */
#define SHUFFLED(T, address, numerator, denominator)                                               \
    ({                                                                                             \
        typedef T Span __attribute__((                                                             \
            ext_vector_type((LANES * (numerator) + (denominator)-1) / (denominator)),              \
            aligned(1)));                                                                          \
        Span span = *(global const Span *)(address);                                               \
        __builtin_shufflevector(span, span, EACH_LANE(SPACED, 0, 0, numerator, denominator));      \
    })

#ifdef __AVX512BW__
#define SHUFFLES_SHORTS 1 /* in one instruction */
#else
#define SHUFFLES_SHORTS 0
#endif

/* Irregular shuffles of narrow samples are slow, so those are shifted out of the words that hold
 * them. */
#define SHIFTED(T, WORD, address, numerator, denominator)                                          \
    TO(T,                                                                                          \
       SHUFFLED(WORD, address, (numerator) * (int)sizeof(T), (int)sizeof(WORD) * (denominator)) >> \
           TO(WORD,                                                                                \
              LANE_MANY() * (numerator) / (denominator) * (int)sizeof(T) % (int)sizeof(WORD) * 8))

/* Without SHUFFLES_SHORTS, the fastest way to take every third sample is one load that all three
 * channels share, a pattern that Clang recognises. `first` is a constant, and not negative. */
#define THIRD(kind) __builtin_shufflevector(span, span, EACH_LANE(SPACED, 0, kind, 3, 1))
#define THIRDS(T, pointer, first)                                                                  \
    ({                                                                                             \
        typedef T Span __attribute__((ext_vector_type(3 * LANES), aligned(1)));                    \
        Span span = *(global const Span *)((pointer) + (first) / 3 * 3);                           \
        (first) % 3 == 0 ? THIRD(0) : (first) % 3 == 1 ? THIRD(1) : THIRD(2);                      \
    })
#define GATHER_MANY(T, pointer, first, numerator, denominator)                                     \
    (!SHUFFLES_SHORTS && sizeof(T) < 4 && (numerator) == 3 * (denominator)                         \
         ? THIRDS(T, pointer, first)                                                               \
     : sizeof(T) == 1 && (numerator) == 3 * (denominator)                                          \
         ? SHIFTED(T, ushort, (pointer) + (first), 3, 1)                                           \
     : sizeof(T) < 4 && ((numerator) & ((numerator)-1))                                            \
         ? SHIFTED(T, uint, (pointer) + (first), numerator, denominator)                           \
         : SHUFFLED(T, (pointer) + (first), numerator, denominator))

INLINE VEC(float) FOR_LANES(multiply_add)(VEC(float) a, VEC(float) b, VEC(float) c) {
#pragma OPENCL FP_CONTRACT ON
    return a * b + c;
}

INLINE VEC(float) FOR_LANES(absolute)(VEC(float) a) {
    return AS_MANY(float, int, AS_MANY(int, float, a) & INT_MAX);
}

INLINE VEC(float) FOR_LANES(root)(VEC(float) a) {
    union {
        VEC(float) all;
        float16 part[LANES / 16];
    } value = {a};
    UNROLL
    for (int i = 0; i < LANES / 16; i++)
        value.part[i] = sqrt(value.part[i]);
    return value.all;
}

/* Rounds to an integer from `least` to `most`. Floats of 2^23 or more have no fraction, so adding
 * 2^23 rounds. */
INLINE VEC(float) FOR_LANES(whole)(VEC(float) value, float least, float most) {
    if (least < 0)
        value = value == value ? value : 0.0f;
    value = MAX(value, (VEC(float))least);
    value = MIN(value, (VEC(float))most);
    if (most < 0x1p22f)
        return value + 0x1.8p23f - 0x1.8p23f;
    VEC(float) shift = value < 0.0f ? (VEC(float))(-0x1p23f) : (VEC(float))0x1p23f;
    return REAL_ABS(value) < 0x1p23f ? value + shift - shift : value;
}

/* A float cannot hold the greatest 32-bit integers exactly. So values are clamped a little lower,
 * and those at or above the maximum are then set to it. */
#define ROUND_MANY(T, value)                                                                       \
    (sizeof(T) < 4 ? TO(T, TO(int, FOR_LANES(whole)(value, LEAST(T), MOST(T))))                    \
                   : SELECT(T, (value) >= (float)MOST(T), (T)MOST(T),                              \
                            TO(T, FOR_LANES(whole)(value, LEAST(T), MOST(T) * 0x1.fffffep-1f))))

#undef LANES
#else
#define MANY_LANES 1
#define FULL_WIDTH
#endif

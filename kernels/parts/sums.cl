/* Sums for global steps, and their reduction over a work-group. The order of every addition is
 * fixed, so the same frame always gives the same bits.
 *
 * A term is an integer or a float, and a Sum adds up terms: integers exactly in 64 bits, and floats
 * with the rounding error kept in a second float. Sums has LANES lanes, and Sum has one.
 */

#if REAL_SUMS
#define TERM_TYPE float

typedef struct {
    float value, error;
} __attribute__((aligned(8))) Sum;

typedef struct {
    VEC(float) value, error;
} Sums;

/* Knuth's two-sum, for both a Sum and Sums. */
#define ADD_PAIRS(T, a, b)                                                                         \
    T value = (a).value + (b).value, part = value - (a).value;                                     \
    (a).error += (b).error + (((a).value - (value - part)) + ((b).value - part));                  \
    (a).value = value

INLINE Sum sum_add(Sum a, Sum b) {
    ADD_PAIRS(float, a, b);
    return a;
}

INLINE Sums sums_add(Sums a, Sums b) {
    ADD_PAIRS(VEC(float), a, b);
    return a;
}

INLINE Sums sums_of(VEC(float) terms) {
    return (Sums){terms, (VEC(float))0.0f};
}

/* The upper 12 bits of each number. Products of such halves are exact, which a fused multiply-add
 * would give too; but on a device without one that is very slow. */
INLINE VEC(float) upper_half(VEC(float) a) {
    return BY_LANES(AS)(float, int, BY_LANES(AS)(int, float, a) & ~0xfff);
}

/* The exact products of two terms: by Dekker's method, unless a fused multiply-add is sure to be
 * quick. */
INLINE Sums sums_of_products(VEC(float) a, VEC(float) b) {
#ifdef __NV_CL_C_VERSION
    return (Sums){a * b, fma(a, b, -(a * b))};
#else
    VEC(float) value = a * b, a1 = upper_half(a), b1 = upper_half(b), a0 = a - a1, b0 = b - b1;
    return (Sums){value, MAD(a0, b0, MAD(a1, b0, MAD(a0, b1, MAD(a1, b1, -value))))};
#endif
}

INLINE Sum sums_lane(const Sums *sums, int lane) {
    return (Sum){((const float *)&sums->value)[lane], ((const float *)&sums->error)[lane]};
}
#else
#define TERM_TYPE long

typedef long Sum;
typedef VEC(long) Sums;

#define sum_add(a, b) ((a) + (b))
#define sums_add(a, b) ((a) + (b))
#define sums_of(terms) TO(long, terms)
#define sums_of_products(a, b) (TO(long, a) * TO(long, b))
#define sums_lane(sums, lane) (((const long *)(sums))[lane])
#endif

#define NO_SUMS sums_of((VEC(TERM_TYPE))0)
#define ADD_TO(sums, more) ((sums) = sums_add(sums, more))

/* The sum of all lanes. */
INLINE Sum sums_total(Sums sums) {
    Sum total = sums_lane(&sums, 0);
    for (int lane = 1; lane < LANES; lane++)
        total = sum_add(total, sums_lane(&sums, lane));
    return total;
}

/* Of weights w at positions u: the sums of w, w u and w u u. */
typedef struct {
    Sum total, first, second;
} Moments;

typedef struct {
    Sums total, first, second;
} LaneMoments;

/* `positions` is a VEC(int), whose squares must be below 2^24. */
#define ADD_MOMENTS(moments, weights, positions)                                                   \
    (ADD_TO((moments).total, sums_of(weights)),                                                    \
     ADD_TO((moments).first, sums_of_products(weights, TO(TERM_TYPE, positions))),                 \
     ADD_TO((moments).second,                                                                      \
            sums_of_products(weights, TO(TERM_TYPE, (positions) * (positions)))))

INLINE Moments moments_total(LaneMoments moments) {
    return (Moments){sums_total(moments.total), sums_total(moments.first),
                     sums_total(moments.second)};
}

/* The greatest of all lanes. */
INLINE long keys_greatest(VEC(long) keys) {
    long greatest = ((const long *)&keys)[0];
    for (int lane = 1; lane < LANES; lane++)
        greatest = max(greatest, ((const long *)&keys)[lane]);
    return greatest;
}

/* A record is a struct of 8-byte fields: first Sums, which are added, and then keys (longs), of
 * which the greatest is kept. */
typedef union {
    Sum sum;
    long key;
} Field;

INLINE Field fields_join(Field a, Field b, bool is_sum) {
    if (is_sum)
        a.sum = sum_add(a.sum, b.sum);
    else
        a.key = max(a.key, b.key);
    return a;
}

/* Fields are joined in batches, each field by as many work-items as there are for it. */
#define FIELD_BATCH (GROUP_X == 64 || GROUP_X == 128 ? 16 : 8)
#define FIELD_ITEMS (GROUP_X / FIELD_BATCH)
#define FIELD_PITCH (GROUP_X + 1)

/* Declares the local memory for group_reduce, at the start of a kernel. */
#define REDUCTION_MEMORY(name, record_type)                                                        \
    local Field name[FIELD_BATCH * FIELD_PITCH + sizeof(record_type) / 8 * (FIELD_ITEMS + 1)]

#if !SERIAL
/* The work of group_reduce. Work-item i gets field i, if there is one. */
INLINE Field group_field(local Field *memory, const void *own, int count, int sums) {
    local Field *partial = memory + FIELD_BATCH * FIELD_PITCH;
    UNROLL
    for (int first = 0; first < count; first += FIELD_BATCH) {
        UNROLL
        for (int i = first; i < MIN(first + FIELD_BATCH, count); i++)
            memory[(i - first) * FIELD_PITCH + ITEM] = ((const Field *)own)[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        int field = first + ITEM / FIELD_ITEMS, share = ITEM % FIELD_ITEMS;
        if (field < count) {
            local const Field *row = memory + (field - first) * FIELD_PITCH + share;
            Field joined = row[0];
            UNROLL
            for (int i = 1; i < FIELD_BATCH; i++)
                joined = fields_join(joined, row[i * FIELD_ITEMS], field < sums);
            partial[field * (FIELD_ITEMS + 1) + share] = joined;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    Field joined = {0};
    if (ITEM < count) {
        local const Field *row = partial + ITEM * (FIELD_ITEMS + 1);
        joined = row[0];
        UNROLL
        for (int i = 1; i < FIELD_ITEMS; i++)
            joined = fields_join(joined, row[i], ITEM < sums);
    }
    return joined;
}
#endif

/* Joins the records of all work-items of the group, which must all call, and stores the result.
 * `count` is the number of fields, at most GROUP_X on a GPU, and the first `sums` of them are sums.
 */
INLINE void group_reduce(local Field *memory, const void *own, int count, int sums,
                         global void *record) {
#if SERIAL
    for (int i = 0; i < count; i++)
        ((global Field *)record)[i] = ((const Field *)own)[i];
#else
    Field joined = group_field(memory, own, count, sums);
    if (ITEM < count)
        ((global Field *)record)[ITEM] = joined;
#endif
}

/* The same, but every work-item gets the result, in place of its own record. */
INLINE void group_reduce_to_all(local Field *memory, void *own, int count, int sums) {
#if !SERIAL
    Field joined = group_field(memory, own, count, sums);
    if (ITEM < count)
        memory[ITEM] = joined;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int i = 0; i < count; i++)
        ((Field *)own)[i] = memory[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

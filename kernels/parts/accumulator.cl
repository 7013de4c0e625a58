/* The kernels' side of accumulator.h.
 *
 * Atomic operations on one address are slow, so a work-group first collects its amounts in a small
 * hash table in local memory. */
#define TOTAL_WORDS (MAXIMA + SUMS * SUM_WORDS)
#define SLOT_BITS (SERIAL ? 8 : 6)
#define SLOTS (1 << SLOT_BITS)
#define FREE_SLOT (-1)

typedef struct {
    int owners[SLOTS]; /* the offset of the total to which each slot belongs */
    uint slots[SLOTS][TOTAL_WORDS | 1];
} Accumulator;

INLINE void amount_set_sum(uint *amount, int index, long value) {
    UNROLL
    for (int i = 0; i < SUM_WORDS; i++, value >>= 32)
        amount[MAXIMA + index * SUM_WORDS + i] = value;
}

/* The carry of each addition goes to the next word. All sums take each step together, so that their
 * atomic operations overlap. `add` returns the value before the addition. */
#define MERGE(space, add, raise)                                                                   \
    INLINE void merge_##space(space uint *total, const uint *amount) {                             \
        UNROLL                                                                                     \
        for (int i = 0; i < MAXIMA; i++)                                                           \
            raise(&total[i], amount[i]);                                                           \
        uint carries[SUMS + 1] = {0}, parts[SUMS + 1], before[SUMS + 1];                           \
        UNROLL                                                                                     \
        for (int word = MAXIMA; word < MAXIMA + SUM_WORDS; word++) {                               \
            UNROLL                                                                                 \
            for (int i = 0; i < SUMS; i++) {                                                       \
                parts[i] = amount[word + i * SUM_WORDS] + carries[i];                              \
                before[i] = add(&total[word + i * SUM_WORDS], parts[i]);                           \
            }                                                                                      \
            UNROLL                                                                                 \
            for (int i = 0; i < SUMS; i++)                                                         \
                carries[i] = (parts[i] < carries[i]) + (before[i] + parts[i] < before[i]);         \
        }                                                                                          \
    }
#define SHARED_ADD(word, part) ((part) ? atomic_add(word, part) : 0)
#define OWN_ADD(word, part) ((*(word) += (part)) - (part))
#define OWN_MAX(word, value) (*(word) = max(*(word), value))

MERGE(global, SHARED_ADD, atomic_max)
#if SERIAL
MERGE(local, OWN_ADD, OWN_MAX)
#else
MERGE(local, SHARED_ADD, atomic_max)
#endif

INLINE void clear_slot(local Accumulator *accumulator, int slot) {
    accumulator->owners[slot] = FREE_SLOT;
    UNROLL
    for (int i = 0; i < TOTAL_WORDS; i++)
        accumulator->slots[slot][i] = 0;
}

INLINE void flush_slot(local Accumulator *accumulator, global uint *totals, int slot) {
    uint amount[TOTAL_WORDS];
    UNROLL
    for (int i = 0; i < TOTAL_WORDS; i++)
        amount[i] = accumulator->slots[slot][i];
    if (accumulator->owners[slot] != FREE_SLOT)
        merge_global(totals + accumulator->owners[slot], amount);
}

/* All work-items of the group must call this first, and accumulator_finish last. */
INLINE void accumulator_start(local Accumulator *accumulator) {
    for (int slot = ITEM; slot < SLOTS; slot += GROUP_X)
        clear_slot(accumulator, slot);
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Adds to the total that begins at totals[offset]. If another total has the slot, a single
 * work-item can empty it. One of many adds to global memory instead. */
INLINE void accumulator_add(local Accumulator *accumulator, global uint *totals, int offset,
                            const uint *amount) {
    const int slot = offset * 0x9e3779b1u >> (32 - SLOT_BITS);
#if SERIAL
    if (accumulator->owners[slot] != offset) {
        flush_slot(accumulator, totals, slot);
        clear_slot(accumulator, slot);
        accumulator->owners[slot] = offset;
    }
    merge_local(accumulator->slots[slot], amount);
#else
    int owner = atomic_cmpxchg(&accumulator->owners[slot], FREE_SLOT, offset);
    if (owner == FREE_SLOT || owner == offset)
        merge_local(accumulator->slots[slot], amount);
    else
        merge_global(totals + offset, amount);
#endif
}

INLINE void accumulator_finish(local Accumulator *accumulator, global uint *totals) {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int slot = ITEM; slot < SLOTS; slot += GROUP_X)
        flush_slot(accumulator, totals, slot);
}

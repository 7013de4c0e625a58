/* The first kernel chooses things and counts them. The second adds up the counts of all earlier
 * work-items, which gives each chosen thing its row. Both share the words in the same way. */

/* == records == */
#define RECORD(row) ((global void *)(output + HEAD_BYTES + (size_t)(row)*RECORD_BYTES))

/* == scan == */
/* How many things each work-group chose, and how many its earlier work-items chose. */
#define GROUP_COUNT(group) BUFFER(offsets)[group]
#define ITEM_OFFSET BUFFER(offsets)[get_num_groups(0) + get_global_id(0)]

#define SCAN_RUN MIN(16, GROUP_X)
#define SCAN_MEMORY(name) local int name[GROUP_X + GROUP_X / SCAN_RUN]

/* Returns the sum of `own` over the group's earlier work-items, and the sum over all of them. All
 * must call. */
INLINE int2 group_scan(local int *memory, int own) {
    int before = 0, all = 0, run = ITEM / SCAN_RUN;
    memory[ITEM] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int i = 0; i < SCAN_RUN; i++)
        before += i < ITEM % SCAN_RUN ? memory[run * SCAN_RUN + i] : 0;
    if (ITEM % SCAN_RUN == SCAN_RUN - 1)
        memory[GROUP_X + run] = before + own;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int i = 0; i < GROUP_X / SCAN_RUN; i++) {
        before += i < run ? memory[GROUP_X + i] : 0;
        all += memory[GROUP_X + i];
    }
    return (int2)(before, all);
}

/* == choose == */
/* The stage defines this. It returns a bit for each chosen thing of the word, the first lowest. */
INLINE uint choose(const Site *site, int word);

KERNEL {
    SCAN_MEMORY(memory);
    ENTER_SITE;
    int count = 0;
    FOR_OWN_SHARE (word, WORD_COUNT) {
        uint bits = choose(site, word);
        BUFFER(chosen)[word] = bits;
        count += popcount(bits);
    }
    int2 sums = group_scan(memory, count);
    ITEM_OFFSET = sums.x;
    if (ITEM == 0)
        GROUP_COUNT(get_group_id(0)) = sums.y;
}

/* == write == */
/* The stage defines this. It is called once for each row within the limit. */
INLINE void write_record(const Site *site, int word, int bit, int row, global void *record);

/* One word may have many chosen things and the next one none. So the work-items first note in each
 * record which thing it is for, and then share the group's records evenly. */
KERNEL {
    SCAN_MEMORY(memory);
    ENTER_SITE;
    const int group = get_group_id(0), limit = PARAMETER(LIMIT_PARAMETER).whole;
    int earlier = 0, row = ITEM_OFFSET;
    for (int i = ITEM; i < group; i += GROUP_X)
        earlier += GROUP_COUNT(i);
    const int first = group_scan(memory, earlier).y, end = first + GROUP_COUNT(group);
    if (ITEM == 0 && group == get_num_groups(0) - 1)
        *(global uint *)output = end;
    row += first;
    FOR_OWN_SHARE (word, WORD_COUNT)
        for (uint bits = BUFFER(chosen)[word]; bits && row < limit; bits &= bits - 1)
            *(global int *)RECORD(row++) = word * 32 + lowest_bit(bits);
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (row = first + ITEM; row < min(end, limit); row += GROUP_X) {
        uint thing = *(global int *)RECORD(row);
        write_record(site, thing / 32, thing % 32, row, RECORD(row));
    }
}

/* Makes strong every weak pixel that a path of weak pixels joins to a strong one, however long.
 *
 * A GPU does it by union-find, in which all that is strong is one set. A CPU floods each band of
 * rows by itself, and then floods on from the seams between the bands. */

/* == shared == */
#define WEAK 1
#define STRONG 255
#define KERNEL                                                                                     \
    kernel __attribute__((reqd_work_group_size(GROUP_X, 1, 1))) void run(KERNEL_PARAMETERS)

/* Whether pixel `i` has a strong neighbour within rows `top` to `bottom`. */
INLINE bool touches_strong(global const uchar *map, int i, int width, int top, int bottom) {
    int y = (uint)i / width, x = i - y * width;
    int left = x > 0, right = x<width - 1, up = y> top ? width : 0,
        down = y < bottom - 1 ? width : 0;
    return (map[i - up - left] | map[i - up] | map[i - up + right] | map[i - left] |
            map[i + right] | map[i + down - left] | map[i + down] | map[i + down + right]) ==
           STRONG;
}

/* The lowest bit of each byte that is weak. */
#define WEAK_BYTES(word) ((word) & ~((word) >> 1) & 0x0101010101010101L)

#if SERIAL
#undef SOLE
#define SOLE

INLINE int band_top(int band, int height) {
    return (long)band * height / get_num_groups(0);
}

/* The stack has room for every pixel of the rows. */
INLINE void flood(global uchar *map, global int *stack, int start, int width, int top, int bottom) {
    int count = 0;
    map[stack[count++] = start] = STRONG;
    while (count) {
        int i = stack[--count], y = (uint)i / width, x = i - y * width;
        int left = x > 0, right = x < width - 1;
        for (int row = i - (y > top ? width : 0); row <= i + (y < bottom - 1 ? width : 0);
             row += width)
            for (int j = row - left; j <= row + right; j++)
                if (map[j] == WEAK)
                    map[stack[count++] = j] = STRONG;
    }
}

/* Floods, within rows `top` to `bottom`, from the pixels `first` to `end`. */
INLINE void flood_from(global uchar *map, global int *stack, int first, int end, int width, int top,
                       int bottom) {
    for (int i = first; i < end; i += 8) {
        ulong weak = WEAK_BYTES(as_ulong(vload8(0, map + i)));
        while (weak) {
            int bit = 63 - clz(weak), j = i + bit / 8;
            weak ^= 1L << bit;
            if (j < end && map[j] == WEAK && touches_strong(map, j, width, top, bottom))
                flood(map, stack, j, width, top, bottom);
        }
    }
}
#else
/* Each weak pixel has a parent with a lower index, or itself, or ROOT, which is strong. */
#define ROOT (-1)
#define EACH_WEAK(i)                                                                               \
    int first = 4 * get_global_id(0), end = launch.width * launch.height;                          \
    if (first >= end)                                                                              \
        return;                                                                                    \
    uint quad = *(global const uint *)(input + first);                                             \
    for (int i = first, weak = WEAK_BYTES(quad); weak && i < end; i++, weak >>= 8)                 \
        if (weak & 1)

/* Halves the path on the way. Whatever the race, a parent is only ever replaced by an ancestor. */
INLINE int find(volatile global int *parents, int i) {
    for (int parent; i != ROOT && (parent = parents[i]) != i;) {
        int next = parent == ROOT ? ROOT : parents[parent];
        if (next == parent)
            return parent;
        parents[i] = next;
        i = next;
    }
    return i;
}

INLINE void unite(volatile global int *parents, int a, int b) {
    for (a = find(parents, a), b = find(parents, b); a != b;) {
        int later = max(a, b);
        b = min(a, b);
        a = atomic_cmpxchg(&parents[later], later, b);
        a = a == later ? b : find(parents, a);
    }
}
#endif

/* == start == */
KERNEL {
#if SERIAL
    int top = band_top(get_group_id(0), launch.height),
        bottom = band_top(get_group_id(0) + 1, launch.height);
    flood_from((global uchar *)input, (global int *)scratch + top * launch.width,
               top * launch.width, bottom * launch.width, launch.width, top, bottom);
#else
    EACH_WEAK(i) {
        ((global int *)scratch)[i] =
            touches_strong(input, i, launch.width, 0, launch.height) ? ROOT : i;
    }
#endif
}

/* == join == */
KERNEL {
    int width = launch.width;
#if SERIAL
    for (int band = 1; get_group_id(0) == 0 && band < get_num_groups(0); band++) {
        int seam = band_top(band, launch.height);
        flood_from((global uchar *)input, (global int *)scratch, max(seam - 1, 0) * width,
                   min(seam + 1, launch.height) * width, width, 0, launch.height);
    }
#else
    EACH_WEAK(i) {
        int x = (uint)i % width, up = i - width;
        bool left = x > 0 && input[i - 1] == WEAK, above = up >= 0 && input[up] == WEAK;
        bool up_left = up >= 0 && x > 0 && input[up - 1] == WEAK;
        bool up_right = up >= 0 && x < width - 1 && input[up + 1] == WEAK;
        /* Neighbours that touch each other are joined by one of themselves. */
        if (above || left || up_left)
            unite((global int *)scratch, i, above ? up : left ? i - 1 : up - 1);
        if (up_right && !above)
            unite((global int *)scratch, i, up + 1);
    }
#endif
}

/* == settle == */
KERNEL {
#if SERIAL
    int first = band_top(get_group_id(0), launch.height) * launch.width;
    int end = band_top(get_group_id(0) + 1, launch.height) * launch.width;
    for (; first + 16 <= end; first += 16)
        vstore16(as_uchar16(vload16(0, input + first) == (uchar)STRONG), 0, output + first);
    for (; first < end; first++)
        output[first] = input[first] == STRONG ? STRONG : 0;
#else
    EACH_WEAK(i) {
        quad ^= (find((global int *)scratch, i) == ROOT ? STRONG ^ WEAK : WEAK) << 8 * (i - first);
    }
    if (first + 4 <= end)
        *(global uint *)(output + first) = quad;
    else
        for (int i = first; i < end; i++)
            output[i] = quad >> 8 * (i - first);
#endif
}

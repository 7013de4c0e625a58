/* Makes strong every weak pixel that a path of weak pixels joins to a strong one, however long.
 *
 * A GPU does it by union-find, in which all that is strong is one set: first within tiles, in local
 * memory, then across their seams. A CPU floods each band of
 * rows by itself, and then floods on from the seams between the bands. */

/* == shared == */
#define WEAK 1
#define STRONG 255
#define KERNEL                                                                                     \
    kernel __attribute__((reqd_work_group_size(GROUP_X, 1, 1))) void run(KERNEL_PARAMETERS)

/* Whether a pixel has a strong neighbour within rows `top` to `bottom`. */
INLINE bool touches_strong(global const uchar *map, int x, int y, int width, int top, int bottom) {
    int i = y * width + x;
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
            if (j < end && map[j] == WEAK &&
                touches_strong(map, (uint)j % width, (uint)j / width, width, top, bottom))
                flood(map, stack, j, width, top, bottom);
        }
    }
}
#else
/* Each weak pixel has a parent with a lower index, or itself, or ROOT, which is strong. */
#define ROOT (-1)
#define TILE_LEFT ((int)get_group_id(0) * TILE_SIDE)
#define TILE_TOP ((int)get_group_id(1) * TILE_SIDE)
#define ITEM ((int)get_local_id(0))

/* `find` halves the path on its way. Whatever the race, only an ancestor replaces a parent. */
#define UNION_FIND(space)                                                                          \
    INLINE int find_##space(volatile space int *parents, int i) {                                  \
        for (int parent; i != ROOT && (parent = parents[i]) != i;) {                               \
            int next = parent == ROOT ? ROOT : parents[parent];                                    \
            if (next == parent)                                                                    \
                return parent;                                                                     \
            parents[i] = next;                                                                     \
            i = next;                                                                              \
        }                                                                                          \
        return i;                                                                                  \
    }                                                                                              \
    INLINE void unite_##space(volatile space int *parents, int a, int b) {                         \
        for (a = find_##space(parents, a), b = find_##space(parents, b); a != b;) {                \
            int later = max(a, b);                                                                 \
            b = min(a, b);                                                                         \
            a = atomic_cmpxchg(&parents[later], later, b);                                         \
            a = a == later ? b : find_##space(parents, a);                                         \
        }                                                                                          \
    }
UNION_FIND(local)
UNION_FIND(global)

/* The steps, (x, y) and (z, w), to the earlier weak neighbours that a weak pixel is to join; zeros
 * for none. Neighbours that touch each other are joined by one of themselves. */
INLINE int4 links_of(global const uchar *map, int x, int y, int width) {
    int i = y * width + x, up = i - width;
    bool left = x > 0 && map[i - 1] == WEAK, above = y > 0 && map[up] == WEAK;
    bool up_left = y > 0 && x > 0 && map[up - 1] == WEAK;
    bool up_right = y > 0 && x < width - 1 && map[up + 1] == WEAK && !above;
    return (int4)(-(!above && (left || up_left)), -(above || (!left && up_left)), up_right,
                  -up_right);
}

INLINE bool leaves_tile(int cell, int2 step) {
    return (uint)(cell % TILE_SIDE + step.x) >= TILE_SIDE || cell / TILE_SIDE + step.y < 0;
}
#endif

/* == start == */
KERNEL {
    ENTER_FRAME;
#if SERIAL
    int top = band_top(get_group_id(0), launch.height),
        bottom = band_top(get_group_id(0) + 1, launch.height);
    flood_from((global uchar *)input, (global int *)scratch + top * launch.width,
               top * launch.width, bottom * launch.width, launch.width, top, bottom);
#else
    local int parents[TILE_SIDE * TILE_SIDE], count;
    local ushort weak[TILE_SIDE * TILE_SIDE];
    int width = launch.width;
    if (width == 0) /* the launch that warms a program up */
        return;
    if (ITEM == 0)
        count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    /* Few pixels are weak, so they are listed, and the items share the list evenly. */
    const int run = MIN(16, TILE_SIDE * TILE_SIDE / GROUP_X);
    for (int start = ITEM; start < TILE_SIDE * TILE_SIDE; start += run * GROUP_X) {
        uint found = 0;
        UNROLL
        for (int i = 0; i < run; i++) {
            uint cell = start + i * GROUP_X;
            int x = TILE_LEFT + cell % TILE_SIDE, y = TILE_TOP + cell / TILE_SIDE;
            uchar value = input[min(y, launch.height - 1) * width + min(x, width - 1)];
            found |= (value == WEAK & x < width & y < launch.height) << i;
        }
        for (int next = found ? atomic_add(&count, popcount(found)) : 0; found; next++) {
            int i = 31 - clz(found);
            found ^= 1 << i;
            weak[next] = start + i * GROUP_X;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = ITEM; i < count; i += GROUP_X) {
        int cell = weak[i], x = TILE_LEFT + cell % TILE_SIDE, y = TILE_TOP + cell / TILE_SIDE;
        parents[cell] = touches_strong(input, x, y, width, 0, launch.height) ? ROOT : cell;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = ITEM; i < count; i += GROUP_X) {
        int cell = weak[i];
        int4 links =
            links_of(input, TILE_LEFT + cell % TILE_SIDE, TILE_TOP + cell / TILE_SIDE, width);
        for (int j = 0; j < 2; j++, links.xy = links.zw)
            if ((links.x || links.y) && !leaves_tile(cell, links.xy))
                unite_local(parents, cell, cell + links.y * TILE_SIDE + links.x);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = ITEM; i < count; i += GROUP_X) {
        int cell = weak[i], root = find_local(parents, cell), corner = TILE_TOP * width + TILE_LEFT;
        ((global int *)scratch)[corner + cell / TILE_SIDE * width + cell % TILE_SIDE] =
            root == ROOT ? ROOT : corner + root / TILE_SIDE * width + root % TILE_SIDE;
    }
#endif
}

/* == join == */
KERNEL {
    ENTER_FRAME;
    int width = launch.width;
#if SERIAL
    for (int band = 1; get_group_id(0) == 0 && band < get_num_groups(0); band++) {
        int seam = band_top(band, launch.height);
        flood_from((global uchar *)input, (global int *)scratch, max(seam - 1, 0) * width,
                   min(seam + 1, launch.height) * width, width, 0, launch.height);
    }
#else
    /* The tile's top row, its left column and its right one. */
    for (int i = ITEM; i < 3 * TILE_SIDE; i += GROUP_X) {
        int side = i / TILE_SIDE, along = i % TILE_SIDE;
        int cell = side == 0 ? along : along * TILE_SIDE + (side - 1) * (TILE_SIDE - 1);
        int x = TILE_LEFT + cell % TILE_SIDE, y = TILE_TOP + cell / TILE_SIDE;
        if (x >= width || y >= launch.height || input[y * width + x] != WEAK)
            continue;
        int4 links = links_of(input, x, y, width);
        for (int j = 0; j < 2; j++, links.xy = links.zw)
            if (leaves_tile(cell, links.xy))
                unite_global((global int *)scratch, y * width + x,
                             (y + links.y) * width + x + links.x);
    }
#endif
}

/* == settle == */
KERNEL {
    ENTER_FRAME;
#if SERIAL
    int first = band_top(get_group_id(0), launch.height) * launch.width;
    int end = band_top(get_group_id(0) + 1, launch.height) * launch.width;
    for (; first + 16 <= end; first += 16)
        vstore16(as_uchar16(vload16(0, input + first) == (uchar)STRONG), 0, output + first);
    for (; first < end; first++)
        output[first] = input[first] == STRONG ? STRONG : 0;
#else
    int first = 4 * get_global_id(0), end = launch.width * launch.height;
    if (first >= end)
        return;
    /* The four pixels climb to their roots side by side, so that their loads overlap. */
    uint quad = *(global const uint *)(input + first), weak = WEAK_BYTES(quad);
    int nodes[4] = {first, first + 1, first + 2, first + 3};
    weak &= ~0u >> 8 * max(first + 4 - end, 0);
    for (quad ^= weak; weak;) {
        int parents[4];
        UNROLL
        for (int i = 0; i < 4; i++)
            parents[i] = weak >> 8 * i & 1 ? ((global int *)scratch)[nodes[i]] : nodes[i];
        UNROLL
        for (int i = 0; i < 4; i++) {
            quad |= parents[i] == ROOT ? (uint)STRONG << 8 * i : 0;
            weak &= parents[i] == ROOT || parents[i] == nodes[i] ? ~(1u << 8 * i) : ~0u;
            nodes[i] = parents[i];
        }
    }
    if (first + 4 <= end)
        *(global uint *)(output + first) = quad;
    else
        for (int i = first; i < end; i++)
            output[i] = quad >> 8 * (i - first);
#endif
}

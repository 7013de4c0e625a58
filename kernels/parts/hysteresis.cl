/* Makes a weak pixel strong if a path of weak pixels, of any length, joins it to a strong pixel.
 *
 * A GPU uses union-find: first within each tile, in local memory, and then across the boundaries of
 * the tiles, where all strong pixels form one set. A CPU flood-fills each band of rows separately,
 * and then continues from the boundaries between the bands. */

/* == shared == */
#define WEAK 1
#define STRONG 255

/* The lowest bit of each byte that is weak. */
#define WEAK_BYTES(word) ((word) & ~((word) >> 1) & 0x0101010101010101L)

#if SERIAL
#undef INPUT_RESTRICT
#define INPUT_RESTRICT

INLINE int band_top(int band, int height) {
    return (long)band * height / get_num_groups(0);
}

/* Whether a pixel has a strong neighbour within rows `top` to `bottom`. */
INLINE bool touches_strong(global const uchar *map, int x, int y, int width, int top, int bottom) {
    int i = y * width + x;
    int left = x > 0, up = y > top ? width : 0;
    int right = x < width - 1, down = y < bottom - 1 ? width : 0;
    return (map[i - up - left] | map[i - up] | map[i - up + right] | map[i - left] |
            map[i + right] | map[i + down - left] | map[i + down] | map[i + down + right]) ==
           STRONG;
}

/* The stack must be large enough for every pixel of the rows. */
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

/* Flood-fills within rows `top` to `bottom`, starting from the pixels `first` to `end`. */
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
#define TILE_LEFT ((int)get_group_id(0) * TILE_WIDTH)
#define TILE_TOP ((int)get_group_id(1) * TILE_HEIGHT)
#define ROLLED _Pragma("unroll 1") /* for loops that rarely repeat */

/* The nodes are the weak pixels. In global memory the strong sets are MARKED. A tile marks its
 * strong sets in its map instead. */
UNION_FIND(local, false)
UNION_FIND(global, true)

/* Returns up to two earlier neighbours that the weak pixel `i` must be joined to, or `i` in place
 * of each. The flags say which neighbours are weak. Neighbours that touch each other are already
 * joined, so one link serves for all of them. */
INLINE int2 links_of(int i, int pitch, bool left, bool up_left, bool up, bool up_right) {
    int first = up ? i - pitch : left ? i - 1 : up_left ? i - pitch - 1 : i;
    int second = up_right && !up ? i - pitch + 1 : i;
    return first == i ? (int2)(second, i) : (int2)(first, second);
}

/* In local memory a tile has a border of one cell, which holds only the strong pixels. */
#define SPAN (TILE_WIDTH + 2)
#define CELLS (SPAN * (TILE_HEIGHT + 2))
#define CELL_X(cell) (TILE_LEFT - 1 + (uint)(cell) % SPAN)
#define CELL_Y(cell) (TILE_TOP - 1 + (uint)(cell) / SPAN)
#define CELLS_PER_ITEM MIN(32, (CELLS + GROUP_X - 1) / GROUP_X) /* in one iteration */

/* Few pixels are weak, so they are put in a list that the work-items share evenly. */
INLINE void load_tile(global const uchar *input, int width, int height, local uchar *map,
                      local ushort *weak, local int *count) {
    for (uint first = ITEM; first < CELLS; first += CELLS_PER_ITEM * GROUP_X) {
        uint found = 0, values[CELLS_PER_ITEM];
        UNROLL
        for (int i = 0; i < CELLS_PER_ITEM; i++) {
            uint x = CELL_X(first + i * GROUP_X), y = CELL_Y(first + i * GROUP_X);
            values[i] = x < width && y < height ? input[y * width + x] : 0;
        }
        UNROLL
        for (int i = 0; i < CELLS_PER_ITEM; i++) {
            uint cell = first + i * GROUP_X;
            bool inner = cell % SPAN - 1 < TILE_WIDTH && cell / SPAN - 1 < TILE_HEIGHT;
            if (CELLS % (CELLS_PER_ITEM * GROUP_X) == 0 || cell < CELLS)
                map[cell] = inner || values[i] == STRONG ? values[i] : 0;
            found |= (uint)(inner & (values[i] == WEAK)) << i;
        }
        for (int next = found ? atomic_add(count, popcount(found)) : 0; found; next++) {
            int i = 31 - clz(found);
            found ^= 1u << i;
            weak[next] = first + i * GROUP_X;
        }
    }
}

INLINE int2 links_in_tile(local const uchar *map, int cell) {
    return links_of(cell, SPAN, map[cell - 1] == WEAK, map[cell - SPAN - 1] == WEAK,
                    map[cell - SPAN] == WEAK, map[cell - SPAN + 1] == WEAK);
}

INLINE bool touches_strong(local const uchar *at) {
    return (at[-SPAN - 1] | at[-SPAN] | at[-SPAN + 1] | at[-1] | at[1] | at[SPAN - 1] | at[SPAN] |
            at[SPAN + 1]) == STRONG;
}
#endif

/* == start == */
KERNEL {
    ENTER_FRAME;
#if SERIAL
    int top = band_top(get_group_id(0), launch.height),
        bottom = band_top(get_group_id(0) + 1, launch.height);
    flood_from((global uchar *)input, BUFFER(links) + top * launch.width, top * launch.width,
               bottom * launch.width, launch.width, top, bottom);
#else
    local int parents[CELLS], count;
    local ushort weak[CELLS];
    local uchar map[CELLS];
    int width = launch.width;
    if (ITEM == 0)
        count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    load_tile(input, width, launch.height, map, weak, &count);
    barrier(CLK_LOCAL_MEM_FENCE);
    /* Most pixels have one link at most, which needs no atomic operation. */
    ROLLED
    for (int i = ITEM; i < count; i += GROUP_X)
        parents[weak[i]] = links_in_tile(map, weak[i]).x;
    barrier(CLK_LOCAL_MEM_FENCE);
    ROLLED
    for (int i = ITEM; i < count; i += GROUP_X) {
        int cell = weak[i], second = links_in_tile(map, cell).y;
        if (second != cell)
            unite_local(parents, cell, second);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    /* A work-item may see a root become strong during this loop. That is harmless, because its
     * pixel is then in the same set. */
    ROLLED
    for (int i = ITEM; i < count; i += GROUP_X) {
        int cell = weak[i], root = find_local(parents, cell);
        if (touches_strong(map + cell))
            map[root] = STRONG;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    ROLLED
    for (int i = ITEM; i < count; i += GROUP_X) {
        int cell = weak[i], root = find_local(parents, cell);
        BUFFER(links)
        [CELL_Y(cell) * width + CELL_X(cell)] =
            map[root] == STRONG ? MARKED : CELL_Y(root) * width + CELL_X(root);
    }
#endif
}

/* == join == */
KERNEL {
    ENTER_FRAME;
    int width = launch.width;
#if SERIAL
    for (int band = 1; get_group_id(0) == 0 && band < get_num_groups(0); band++) {
        int boundary = band_top(band, launch.height);
        flood_from((global uchar *)input, BUFFER(links), max(boundary - 1, 0) * width,
                   min(boundary + 1, launch.height) * width, width, 0, launch.height);
    }
#else
    /* The tile's top row, then its left and right columns, join their neighbours in other tiles. */
    for (int i = ITEM; i < TILE_WIDTH + 2 * (TILE_HEIGHT - 1); i += GROUP_X) {
        bool top = i < TILE_WIDTH;
        int column = top ? i : i % 2 * (TILE_WIDTH - 1);
        int x = TILE_LEFT + column, y = TILE_TOP + (top ? 0 : (i - TILE_WIDTH) / 2 + 1);
        if (x >= width || y >= launch.height)
            continue;
        bool left = x > 0, up = y > 0, right = x < width - 1;
        bool first = column == 0, last = column == TILE_WIDTH - 1;
        uint pixel = y * width + x, above = pixel - up * width;
        int2 links = links_of(pixel, width, first & left & (input[pixel - left] == WEAK),
                              (top | first) & up & left & (input[above - left] == WEAK),
                              top & up & (input[above] == WEAK),
                              (top | last) & up & right & (input[above + right] == WEAK));
        if (input[pixel] != WEAK)
            continue;
        ROLLED
        for (; links.x != pixel; links = (int2)(links.y, pixel))
            unite_global(BUFFER(links), pixel, links.x);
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
    /* The four pixels follow their links together, so that their loads overlap. */
    uint quad = *(global const uint *)(input + first), weak = WEAK_BYTES(quad);
    int nodes[4] = {first, first + 1, first + 2, first + 3};
    weak &= ~0u >> 8 * max(first + 4 - end, 0);
    for (quad ^= weak; weak;) {
        int parents[4];
        UNROLL
        for (int i = 0; i < 4; i++)
            parents[i] = weak >> 8 * i & 1 ? BUFFER(links)[nodes[i]] : nodes[i];
        UNROLL
        for (int i = 0; i < 4; i++) {
            quad |= parents[i] == MARKED ? (uint)STRONG << 8 * i : 0;
            weak &= parents[i] == MARKED || parents[i] == nodes[i] ? ~(1u << 8 * i) : ~0u;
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

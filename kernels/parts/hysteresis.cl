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

/* In local memory a tile has a border, which holds only the strong pixels. It is one cell high and
 * a quad (four cells) wide. */
#define SPAN (TILE_WIDTH + 8)
#define CELLS (SPAN * (TILE_HEIGHT + 2))
#define CELL_X(cell) (TILE_LEFT - 4 + (uint)(cell) % SPAN)
#define CELL_Y(cell) (TILE_TOP - 1 + (uint)(cell) / SPAN)
#define QUADS_PER_ITEM MIN(8, CELLS / 4 / GROUP_X) /* in one iteration */

/* Few pixels are weak, so they are put in a list that the work-items share evenly. Bit 8 * b + q of
 * `found` stands for byte b of quad q, which is pixel `first` + q * `step` + b. */
INLINE void list_weak(uint found, int first, int step, local ushort *weak, local int *count) {
    for (int next = found ? atomic_add(count, popcount(found)) : 0; found; next++) {
        uint bit = 31 - clz(found);
        found ^= 1u << bit;
        weak[next] = first + bit % 8 * step + bit / 8;
    }
}

/* Four pixels from (x, y) on. Those outside the frame are 0. */
INLINE uint load_quad(global const uchar *input, uint x, uint y, int width, int height) {
    bool inside = (x < width) & (y < height);
    uint pixel = inside ? y * width + x : 0;
    global const uint *words = (global const uint *)input + pixel / 4;
    uint quad = upsample(words[1], words[0]) >> pixel % 4 * 8;
    return inside ? quad & ~0u >> 8 * max((int)x + 4 - width, 0) : 0;
}

INLINE void load_tile(global const uchar *input, int width, int height, local uint *map,
                      local ushort *weak, local int *count) {
    for (uint first = 4 * ITEM; first < CELLS; first += 4 * QUADS_PER_ITEM * GROUP_X) {
        uint found = 0, quads[QUADS_PER_ITEM];
        UNROLL
        for (int i = 0; i < QUADS_PER_ITEM; i++) {
            uint cell = first + 4 * i * GROUP_X;
            quads[i] = load_quad(input, CELL_X(cell), CELL_Y(cell), width, height);
        }
        UNROLL
        for (int i = 0; i < QUADS_PER_ITEM; i++) {
            uint cell = first + 4 * i * GROUP_X, weak_bytes = WEAK_BYTES(quads[i]);
            bool inner = cell % SPAN - 4 < TILE_WIDTH && cell / SPAN - 1 < TILE_HEIGHT;
            map[cell / 4] = inner ? quads[i] : quads[i] ^ weak_bytes;
            found |= inner ? weak_bytes << i : 0;
        }
        list_weak(found, first, 4 * GROUP_X, weak, count);
    }
}

INLINE int2 links_in_tile(local const uchar *map, int cell) {
    return links_of(cell, SPAN, map[cell - 1] == WEAK, map[cell - SPAN - 1] == WEAK,
                    map[cell - SPAN] == WEAK, map[cell - SPAN + 1] == WEAK);
}

/* The parents of both pixels are usually roots. Trying that first saves several loads in a row. */
INLINE void unite_across_tiles(global int *parents, int a, int b) {
    a = parents[a], b = parents[b];
    int later = max(a, b), earlier = min(a, b);
    int parent = a == b ? later : atomic_cmpxchg(&parents[later], later, earlier);
    if (parent != later && parent != earlier)
        unite_global(parents, parent, earlier);
}

INLINE bool touches_strong(local const uchar *at) {
    return (at[-SPAN - 1] | at[-SPAN] | at[-SPAN + 1] | at[-1] | at[1] | at[SPAN - 1] | at[SPAN] |
            at[SPAN + 1]) == STRONG;
}

/* Copies 16 pixels, or only `count` if that is less, with 0 in place of the weak ones. Returns
 * those in the form that list_weak takes. */
INLINE uint copy_strong(global const uchar *input, global uchar *output, int count) {
    if (count >= 16) {
        uint4 quads = *(global const uint4 *)input, weak = quads & ~(quads >> 1) & 0x01010101u;
        *(global uint4 *)output = quads ^ weak;
        return weak.x | weak.y << 1 | weak.z << 2 | weak.w << 3;
    }
    uint found = 0;
    ROLLED
    for (int i = 0; i < count; i++) {
        output[i] = input[i] == STRONG ? STRONG : 0;
        found |= (uint)(input[i] == WEAK) << (i % 4 * 8 + i / 4);
    }
    return found;
}

/* Two nodes follow their parents together, so that their loads overlap. */
INLINE int2 find_both(global const int *parents, int2 nodes) {
    for (bool moves = true; moves;) {
        int2 before = nodes;
        nodes.x = nodes.x == MARKED ? MARKED : parents[nodes.x];
        nodes.y = nodes.y == MARKED ? MARKED : parents[nodes.y];
        moves = (nodes.x != before.x && nodes.x != MARKED) ||
                (nodes.y != before.y && nodes.y != MARKED);
    }
    return nodes;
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
    local uint quads[CELLS / 4];
    local uchar *map = (local uchar *)quads;
    int width = launch.width;
    if (ITEM == 0)
        count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    load_tile(input, width, launch.height, quads, weak, &count);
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
            unite_across_tiles(BUFFER(links), pixel, links.x);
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
    local int count;
    local ushort weak[16 * GROUP_X];
    int start = get_group_id(0) * 16 * GROUP_X, first = start + 16 * ITEM;
    int end = launch.width * launch.height;
    if (ITEM == 0)
        count = 0;
    uint found = copy_strong(input + first, output + first, end - first);
    barrier_before_branch();
    list_weak(found, 16 * ITEM, 4, weak, &count);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    ROLLED
    for (int i = ITEM; i < count; i += 2 * GROUP_X) {
        int2 pixels = start + (int2)(weak[i], weak[i + GROUP_X < count ? i + GROUP_X : i]);
        int2 roots = find_both(BUFFER(links), pixels);
        if (roots.x == MARKED)
            output[pixels.x] = STRONG;
        if (roots.y == MARKED)
            output[pixels.y] = STRONG;
    }
#endif
}

/* Visits this work-item's cells, with (x, y) as the first pixel of each. That pixel is inside the
 * result, but the rest of the cell may not be. `across` work-items lie side by side. */
#define FOR_EACH_CELL(x, y, cell_width, cell_height, across)                                       \
    FOR_AXIS(y, 1, launch.height, cell_height, ITEM / MIN(across, GROUP_X),                        \
             GROUP_X / MIN(across, GROUP_X))                                                       \
    FOR_AXIS(x, 0, launch.width, cell_width, ITEM % MIN(across, GROUP_X), MIN(across, GROUP_X))

#define AREA_SIDE(axis) PARAMETER(2 * SERIAL + (axis)).whole
#define FOR_AXIS(i, axis, size, cell, item, items)                                                 \
    for (int start = (int)get_group_id(axis) * AREA_SIDE(axis), i = start + (item) * (cell);       \
         i < min(start + AREA_SIDE(axis), size); i += (items) * (cell))

/* The address of a pixel of the result. */
#define RESULT_AT(x, y) ((global OUT *)output + ((size_t)(y)*launch.width + (x)) * CHANNELS)

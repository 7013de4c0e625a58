/* == 3x3 == */
STEP {
    MEDIAN_OF_NINE(median, 1);
    return median;
}

/* == 5x5 == */
INLINE void THIS(sort)(VEC(IN) * values, int stride) {
    const int pairs[9][2] = {{0, 1}, {3, 4}, {2, 4}, {2, 3}, {1, 4},
                             {0, 3}, {0, 2}, {1, 3}, {1, 2}};
    UNROLL
    for (int i = 0; i < 9; i++) {
        VEC(IN) a = values[pairs[i][0] * stride], b = values[pairs[i][1] * stride];
        values[pairs[i][0] * stride] = MIN(a, b);
        values[pairs[i][1] * stride] = MAX(a, b);
    }
}

/* With columns and then rows sorted, the median lies on one of the three middle antidiagonals. It
 * is the median of the greatest of the first, the median of the second and the least of the third.
 */
STEP {
    VEC(IN) window[25];
    UNROLL
    for (int i = 0; i < 25; i++)
        window[i] = AT(i % 5 - 2, i / 5 - 2);
    UNROLL
    for (int i = 0; i < 5; i++)
        THIS(sort)(window + i, 5);
    UNROLL
    for (int i = 0; i < 5; i++)
        THIS(sort)(window + 5 * i, 1);
    THIS(sort)(window + 4, 4);
    VEC(IN) low = MAX(MAX(window[3], window[7]), MAX(window[11], window[15]));
    VEC(IN) high = MIN(MIN(window[9], window[13]), MIN(window[17], window[21]));
    return MIDDLE(low, window[12], high);
}

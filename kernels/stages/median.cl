/* == 3x3 == */
STEP {
    MEDIAN_OF_NINE(median, 1);
    return median;
}

/* == 5x5 == */
INLINE void THIS(sort)(RANK *values, int stride) {
    const int pairs[9][2] = {{0, 1}, {3, 4}, {2, 4}, {2, 3}, {1, 4},
                             {0, 3}, {0, 2}, {1, 3}, {1, 2}};
    UNROLL
    for (int i = 0; i < 9; i++) {
        RANK a = values[pairs[i][0] * stride], b = values[pairs[i][1] * stride];
        values[pairs[i][0] * stride] = LESSER(a, b);
        values[pairs[i][1] * stride] = GREATER(a, b);
    }
}

/* With columns and then rows sorted, the median lies on one of the three middle antidiagonals. It
 * is the median of the greatest of the first, the median of the second and the least of the third.
 */
STEP {
    RANK window[25];
    UNROLL
    for (int i = 0; i < 25; i++)
        window[i] = RANK_AT(i % 5 - 2, i / 5 - 2);
    UNROLL
    for (int i = 0; i < 5; i++)
        THIS(sort)(window + i, 5);
    UNROLL
    for (int i = 0; i < 5; i++)
        THIS(sort)(window + 5 * i, 1);
    THIS(sort)(window + 4, 4);
    RANK low = GREATER(GREATER(window[3], window[7]), GREATER(window[11], window[15]));
    RANK high = LESSER(LESSER(window[9], window[13]), LESSER(window[17], window[21]));
    RANK middle = MIDDLE(low, window[12], high);
    VEC(IN) median = VALUE_OF(middle);
    IGNORE_NAN(median, 5, 1);
    return median;
}

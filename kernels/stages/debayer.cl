/* == bilinear == */
STEP {
    int colour = channel;
    channel = 0; /* the mosaic's only one */

    /* Whether the nearest sample of this colour lies in another column, and in another row. */
    VEC(short) beside = ((TO(short, X) ^ (short)(RED_X ^ (colour == 2))) & (short)1) != (short)0;
    bool apart = (Y ^ RED_Y ^ (colour == 2)) & 1;

    /* Each is four times a mean. */
    VEC(SUM) own = TAP(0, 0) * (SUM)4;
    VEC(SUM) across = TAP(-1, 0) + TAP(1, 0), down = TAP(0, -1) + TAP(0, 1);
    VEC(SUM) corners = (TAP(-1, -1) + TAP(-1, 1)) + (TAP(1, -1) + TAP(1, 1));
    VEC(SUM) sum;
    if (colour == 1)
        sum = SELECT(SUM, beside, apart ? across + down : own, apart ? own : across + down);
    else
        sum = SELECT(SUM, beside, apart ? corners : across + across, apart ? down + down : own);
#if IS_REAL(IN)
    return sum * 0.25f;
#else
    return TO(OUT, (sum + (SUM)2) >> 2);
#endif
}

/* == ring == */
/* The border does the work. */
STEP {
    return AT(0, 0);
}

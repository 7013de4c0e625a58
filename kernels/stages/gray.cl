/* == luma == */
STEP {
    VEC(SUM) red = TO(SUM, CHANNEL_AT(0, 0, 0));
    VEC(SUM) green = TO(SUM, CHANNEL_AT(1, 0, 0));
    VEC(SUM) blue = TO(SUM, CHANNEL_AT(2, 0, 0));
#if IS_REAL(IN)
    return 0.299f * red + 0.587f * green + 0.114f * blue;
#else
    return TO(OUT, (9798 * red + 19235 * green + 3735 * blue + 16384) >> 15);
#endif
}

/* == luma == */
#if LANES > 1 && MOST(IN) == 255
/* For CPUs: the same sum as below, in 16 bits so that a register holds twice as many lanes. Each
 * weight is split into two bytes. */
STEP {
    VEC(ushort) red = TO(ushort, CHANNEL_AT(0, 0, 0));
    VEC(ushort) green = TO(ushort, CHANNEL_AT(1, 0, 0));
    VEC(ushort) blue = TO(ushort, CHANNEL_AT(2, 0, 0));
    VEC(ushort) high = (ushort)38 * red + (ushort)75 * green + (ushort)14 * blue + (ushort)64;
    VEC(ushort) low = (ushort)70 * red + (ushort)35 * green + (ushort)151 * blue;
    return TO(OUT, (high + (low >> 8)) >> 7);
}
#else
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
#endif

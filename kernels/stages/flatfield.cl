/* == gain == */
STEP {
    VEC(float) value = TO(float, AT(0, 0));
#if HAS_DARK
    value -= IMAGE(dark);
#endif
#if HAS_FLAT
    value *= IMAGE(gain);
#endif
    value += NUMBER(float, 0);
    return SATURATE(float, value);
}

/* == gain == */
STEP {
    int width = PARAMETER(1).whole, height = PARAMETER(2).whole;
    VEC(float) value = TO(float, AT(0, 0));
#if HAS_DARK
    value -= IMAGE(dark, width, height);
#endif
#if HAS_FLAT
    value *= IMAGE(gain, width, height);
#endif
    value += NUMBER(float, 0);
    return SATURATE(float, value);
}

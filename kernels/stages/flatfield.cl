/* == gain == */
STEP {
    int width = PARAMETER(1).whole, height = PARAMETER(2).whole;
    VEC(float) value = TO(float, AT(0, 0));
    if (HAS_DARK)
        value -= IMAGE(0, width, height);
    if (HAS_FLAT)
        value *= IMAGE(1, width, height);
    value += NUMBER(float, 0);
    return SATURATE(float, value);
}

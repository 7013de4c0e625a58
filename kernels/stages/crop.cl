/* == window == */
/* The step only copies. The offsets of its resampling select the rectangle. */
STEP {
    return AT(0, 0);
}

/* == window == */
/* The offsets of a resampling do the work. */
STEP {
    return AT(0, 0);
}

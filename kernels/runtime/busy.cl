/* Keeps a GPU busy for a few milliseconds, so that the launches behind it are all waiting when it
 * ends. Otherwise the time of a short kernel includes the host's, which feeds the device too
 * slowly. */
kernel void run(global int *cell) {
    uint value = *cell;
    for (uint i = 0; i < 1000000; i++)
        value = value * value + i;
    *cell = value;
}

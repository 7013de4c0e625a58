/* The kernel of a dummy job. Only its launch matters. */
kernel void run(global int *cell) {
    *cell += 1;
}

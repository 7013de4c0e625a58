/* A user's stage is a plain function of a window of floats. It comes first in the program, so that
 * it sees none of rimlight's own names. A step then calls it with the window. */

/* == before == */
#pragma OPENCL FP_CONTRACT OFF

/* A missing return or an unset variable has no defined value, and compilers then invent one. */
#pragma clang diagnostic ignored "-Weverything"
#pragma clang diagnostic error "-Wreturn-type"
#pragma clang diagnostic error "-Wuninitialized"

typedef struct {
    float at[2 * RADIUS + 1][2 * RADIUS + 1];
    int x, y;
} WINDOW;

#define STAGE                                                                                      \
    static inline __attribute__((always_inline)) float FUNCTION(const WINDOW *window_ OPTIONS)
#define WITHIN_(i) ((i) < -RADIUS ? 0 : (i) > RADIUS ? 2 * RADIUS : (i) + RADIUS)
#define AT(dx, dy) (+window_->at[WITHIN_(dy)][WITHIN_(dx)])
#define X (+window_->x)
#define Y (+window_->y)

/* == after == */
#pragma clang diagnostic ignored "-Wreturn-type"
#pragma clang diagnostic ignored "-Wuninitialized"
#undef STAGE
#undef AT
#undef X
#undef Y

/* == own == */
STEP {
    WINDOW window;
    window.x = X;
    window.y = Y;
    UNROLL
    for (int dy = -RADIUS; dy <= RADIUS; dy++) {
        UNROLL
        for (int dx = -RADIUS; dx <= RADIUS; dx++)
            window.at[dy + RADIUS][dx + RADIUS] = AT(dx, dy);
    }
    float value = FUNCTION(&window OPTIONS);
    return SATURATE(float, value);
}

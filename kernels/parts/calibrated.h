/* For steps that read calibration images with IMAGE(name), pixel for pixel. Any thread may call.
 *
 * An image of the original frame's size is cropped, flipped and turned as the frame was. Run-time
 * parameters do that, so moving a crop uploads and compiles nothing. Any other image must have the
 * size of the step's input. */
#pragma once

#include "kernels/graph/option.h"
#include "kernels/graph/step.h"

/* Prepares the graph's last step for images of the size of option number `option`. It sets the
 * step's `resize` and `adapt`, and uses its parameter 3. */
void calibrated_prepare(const struct graph *graph, struct step *step, int option);

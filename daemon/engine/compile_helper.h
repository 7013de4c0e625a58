/* The compile helper: a short-lived child of the daemon that compiles the kernels of one build.
 * compile_process.h is the daemon's side. */
#pragma once

/* If the arguments are those of a helper, this does the helper's work and ends the process.
 * Otherwise it prepares for starting helpers. Call it first in main. */
void compile_helper_enter(int count, char **arguments);

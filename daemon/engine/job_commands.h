/* One job's commands on an OpenCL queue, and the work on the host that follows them. The loop's
 * thread calls these in order. Another thread may wait and finish in its place. */
#pragma once

#include "daemon/engine/job.h"

/* Where a job's frames are when they are uploaded. */
struct job_input {
    struct slot *slot; /* to copy them into, or NULL if they are in the caller's slots */
    size_t capacity;   /* the number of frames that the job's slots could take */
    size_t pitch;      /* from one frame to the next */
};

/* From the first byte of `count` of the job's frames to the last. */
size_t job_input_bytes(const struct job_input *input, const struct job *job, size_t count);

/* The caller sets the first two fields, and leaves the rest zero. */
struct job_commands {
    struct job *job;
    struct job_input input;

    cl_command_queue queue;
    cl_event done;
    cl_event upload; /* this and the next only when profiling */
    struct pass_timer kernels;
    const struct job_output *refused; /* the first output that could not be enqueued, or NULL */
    bool is_finished;
    struct error error;
};

/* A failure shows only in job_commands_end, because a part of the job may be running. */
void job_commands_enqueue(struct job_commands *commands, struct device_queue *queue, bool profiles);

/* It does not block. After any failure it stays false, and only waiting tells more. */
bool job_commands_are_complete(const struct job_commands *commands);

/* After an error, the device cannot be used any more. */
cl_int job_commands_wait(const struct job_commands *commands);

/* These make the rows of the job's tables. The second returns false, and does nothing, if that
 * would hold up the loop. */
void job_commands_finish(struct job_commands *commands);
bool job_commands_finish_if_quick(struct job_commands *commands);

/* Gives the job its timeline and its errors, and releases the events and the input's slot. */
void job_commands_end(struct job_commands *commands);

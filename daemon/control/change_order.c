/* Decides which changes may pass one that waits for its programs, and keeps the waiting change up
 * to date when they do. */
#include "daemon/control/change.h"

static bool names_calibration(const struct outputs *outputs, const struct name *output,
                              const struct calibrator *calibrator) {
    const struct output *found = outputs_find(outputs, output, NULL);
    return found && chain_names_calibration(found->chain, &calibrator->name);
}

/* Whether the output that `change` names uses the calibration, before or after the change. A change
 * that is not prepared yet has no outputs, and will read the calibration that it finds then. */
static bool uses_calibration(const struct change *change, const struct calibrator *calibrator) {
    return names_calibration(&change_live(change)->outputs, &change->output, calibrator) ||
           names_calibration(&change->outputs, &change->output, calibrator);
}

static bool conflict(const struct change *one, const struct change *other) {
    if (one->kind->type == MESSAGE_RELOAD || other->kind->type == MESSAGE_RELOAD)
        return true; /* a reload concerns every output */
    if (one->calibrator)
        return other->calibrator || uses_calibration(other, one->calibrator);
    if (other->calibrator)
        return uses_calibration(one, other->calibrator);
    return name_equal(&one->output, &other->output);
}

bool change_must_wait(const struct change *change) {
    for (const struct change *earlier = change->changes->oldest; earlier != change;
         earlier = earlier->next)
        if (conflict(earlier, change))
            return true;
    return false;
}

/* Replaces the output of the same name, or adds the output. */
static bool put_output(struct outputs *outputs, const struct output *output, struct error *error) {
    const struct output *same = outputs_find(outputs, &output->name, NULL);
    if (same)
        return output_replace_chain(&outputs->items[same - outputs->items],
                                    chain_share(output->chain));
    if (!outputs_check_new(outputs, &output->name, error))
        return false;
    chain_share(output->chain);
    outputs_add(outputs, output);
    return true;
}

/* Only new chains have to be carried over: a removal builds nothing, and nothing passes a reload.
 */
void change_rebase(struct change *change, const struct outputs *old) {
    struct outputs merged = outputs_copy(&change_live(change)->outputs);
    for (size_t i = 0; change->ok && i < change->outputs.count; i++)
        if (!outputs_have_chain(old, change->outputs.items[i].chain))
            change->ok = put_output(&merged, &change->outputs.items[i], &change->error);
    if (change->ok) {
        outputs_clear(&change->outputs);
        change->outputs = merged;
    } else {
        outputs_clear(&merged);
    }
    change->builds_awaited = 0;
}

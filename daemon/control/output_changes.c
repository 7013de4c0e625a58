/* The changes that concern one output. */
#include <inttypes.h>
#include <string.h>

#include "daemon/control/change.h"

static bool prepare_set(struct change *change) {
    const struct live_settings *live = change_live(change);
    change->outputs = outputs_copy(&live->outputs);
    struct output *output =
        (struct output *)outputs_find(&change->outputs, &change->output, &change->error);
    if (!output)
        return false;
    if (output->on_demand)
        return FAIL(&change->error, "the output %s cannot be changed", output->name.text);
    return output_replace_chain(output,
                                chain_is_edit(change->text)
                                    ? chain_edit(output->chain, change->text, &change->error)
                                    : chain_create(change->text, live->library, &change->error));
}

static void conclude_set(struct change *change) {
    const struct output *output =
        outputs_find(&change_live(change)->outputs, &change->output, NULL);
    struct error line;
    if (change->ok)
        error_set(&line, "%s is at revision %" PRIu64 ": %s", output->name.text, output->revision,
                  chain_text(output->chain));
    else
        error_set(&line, "refused a change of %s: %s", change->output.text, change->error.text);
    change_log(change, &line);
    if (change->ok)
        network_review_topics(change->changes->path->network);
    change_answer(change, change->ok,
                  &(struct message){MESSAGE_SET, .revision = output ? output->revision : 0},
                  output ? chain_text(output->chain) : NULL);
}

void changes_set(struct changes *changes, uint64_t client, const struct name *output,
                 const char *text) {
    struct change *change = change_add(changes, prepare_set, conclude_set);
    change->client = client;
    change->output = *output;
    change->text = must(strdup(text));
}

/* Linked into a copy of rimlightd, this lets a test choose each table that the daemon sends.
 *
 * If a frame's meta is a result header with a "shape", the frame's results get that geometry and
 * those annotations, and their pixels are read as the cells. The daemon also reports that the
 * output "table" has tables. */
#include <string.h>

#include "daemon/net/network.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(result_create) __real_result_create, __wrap_result_create;
__typeof__(network_create) __real_network_create, __wrap_network_create;

struct result *__wrap_result_create(const struct result_header *header, const char *chain,
                                    const struct pixels *pixels) {
    struct result_header wanted = {0}, changed = *header;
    const char *meta = header->header.meta;
    if (meta && strcmp(header->output.text, "raw") != 0 &&
        result_header_parse(meta, strlen(meta), &wanted, &(struct error){0})) {
        changed.header.geometry = wanted.header.geometry;
        changed.annotations = wanted.annotations;
    }
    header_clear(&wanted.header);
    return __real_result_create(&changed, chain, pixels);
}

static struct net_callbacks real;

static bool find_topic(void *context, const struct topic *topic, struct topic_counts *counts,
                       struct error *error) {
    bool found = real.find_topic(context, topic, counts, error);
    counts->is_table = strcmp(topic->output.text, "table") == 0;
    return found;
}

struct network *__wrap_network_create(uv_loop_t *loop, const struct net_settings *settings,
                                      const struct net_callbacks *callbacks, struct error *error) {
    struct net_callbacks changed = real = *callbacks;
    changed.find_topic = find_topic;
    return __real_network_create(loop, settings, &changed, error);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

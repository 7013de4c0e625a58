#include "daemon/net/series.h"

static uint64_t excess(uint64_t value, uint64_t base) {
    return value > base ? value - base : 0;
}

/* If no image came, only the first channel's stream is known. */
static void finish(struct series *series, const struct net_context *net, const struct name *first) {
    for (size_t i = 0; i < COUNT(series->channels); i++) {
        struct series_channel *channel = &series->channels[i];
        const struct name *stream = i ? &channel->stream : first;
        if (*stream->text && series->images > channel->expected)
            net->callbacks.on_skipped(net->callbacks.context, stream,
                                      series->images - channel->expected);
        channel->stream = (struct name){""};
        channel->expected = 0;
    }
    series->seen_from_start = true;
    series->is_open = series->has_images = false;
    series->images = 0;
}

static void count_image(struct series_channel *channel, bool seen_from_start,
                        struct header *header) {
    channel->stream = header->stream;
    /* The number is unreadable, so the stream assumes that this is the next image. */
    if (!header->has_frame) {
        channel->expected++;
        channel->next_number++;
        return;
    }
    uint64_t counted = channel->numbered ? excess(header->frame, channel->next_number) : 0;
    if (seen_from_start)
        header->skipped = excess(excess(header->frame, channel->expected), counted);
    channel->numbered = true;
    channel->expected = channel->next_number = header->frame + 1;
}

/* Start and end messages can be lost like any other, so a new id also ends a series. */
static bool ends_series(const struct series *series, const struct parsed_frame *parsed) {
    const struct series_mark *mark = &parsed->series;
    bool is_other = series->is_open && mark->id != series->id;
    if (mark->step == SERIES_IMAGE)
        return is_other && parsed->header.has_frame;
    return mark->step == SERIES_END || is_other || series->has_images;
}

void series_follow(struct series *series, const struct net_context *net,
                   const struct multipart *message, struct parsed_frame *parsed) {
    const struct series_mark *mark = &parsed->series;
    if (mark->step == SERIES_NONE)
        return;
    if (ends_series(series, parsed))
        finish(series, net, &message->stream);
    if (mark->step == SERIES_START) {
        series->seen_from_start = true;
        series->images = mark->images;
    }
    if (mark->step == SERIES_START || parsed->header.has_frame) {
        series->is_open = true;
        series->id = mark->id;
    }
    if (mark->step == SERIES_IMAGE) {
        series->has_images = true;
        count_image(&series->channels[message->index], series->seen_from_start, &parsed->header);
    }
}

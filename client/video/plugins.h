/* Names the Debian packages of GStreamer's plugins. Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* Says that an element is missing, and how to get it. */
void plugins_report_element(const char *element, struct error *error);

/* The same for the decoder or demuxer of a media type, such as "video/x-h264". */
void plugins_report_decoder(const char *media_type, struct error *error);

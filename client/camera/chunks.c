#include "client/camera/chunks.h"

#include <endian.h>
#include <string.h>

/* A tag follows its chunk's data, so the list is read from the end. */
struct tag {
    uint32_t id, length;
};

const void *chunks_find_image(const void *payload, size_t size, bool big_endian,
                              size_t image_bytes) {
    const char *bytes = payload, *image = NULL;
    for (struct tag tag; size >= sizeof tag;) {
        size -= sizeof tag;
        memcpy(&tag, bytes + size, sizeof tag);
        size_t length = big_endian ? be32toh(tag.length) : le32toh(tag.length);
        if (length > size)
            return NULL;
        size -= length;
        if (length >= image_bytes)
            image = bytes + size;
    }
    return size ? NULL : image;
}

#include "client/web/binary_reply.h"

#include <string.h>

void binary_reply_begin(struct binary_reply *reply) {
    *reply = (struct binary_reply){must(json_object_new_object())};
    reply->out = must(open_memstream(&reply->bytes, &reply->size));
}

/* A browser can use an array in place only if it is aligned. */
void binary_reply_add_array(struct binary_reply *reply, json_object *object, const char *key,
                            enum sample sample, size_t length) {
    while (ftell(reply->out) % (long)sizeof(double))
        fputc(0, reply->out);
    json_object *array = json_add_object(object, key);
    json_add_text(array, "array", sample_names[sample]);
    json_add_count(array, "offset", (uint64_t)ftell(reply->out));
    json_add_count(array, "length", length);
}

char *binary_reply_finish(struct binary_reply *reply, size_t *size) {
    const char *text = json_text(reply->json);
    fputs(text, reply->out);
    fwrite(&(uint32_t){(uint32_t)strlen(text)}, sizeof(uint32_t), 1, reply->out);
    fclose(reply->out);
    json_object_put(reply->json);
    *size = reply->size;
    return must(reply->bytes);
}

#include "client/web/view.h"

#include "client/web/image_view.h"
#include "client/web/table_view.h"

char *view_draw(const struct view *view, const struct snapshot *snapshot, size_t *size) {
    struct binary_reply reply;
    binary_reply_begin(&reply);
    json_add_count(reply.json, "shot", snapshot->number);
    json_object *tables = json_add_list(reply.json, "tables");
    for (size_t i = 0; i < SELECTED_MAX; i++) {
        if (result_copy_is_image(&snapshot->copies[i]))
            image_view_add(view, snapshot, i, json_add_object(reply.json, side_names[i]), &reply);
        else if (snapshot->copies[i].pixels)
            table_view_add(view, &snapshot->copies[i], json_add_object(tables, NULL), &reply);
    }
    return binary_reply_finish(&reply, size);
}

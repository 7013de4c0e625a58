#include "tests/unit/unit.h"

#include "daemon/control/history.h"
#include "kernels/runtime/stage_loader.h"
#include "proto/base/json.h"

static uint64_t revision_at(json_object *list, size_t index) {
    return json_object_get_uint64(
        json_object_object_get(json_object_array_get_idx(list, index), "revision"));
}

TEST(the_history_keeps_10000_revisions_and_those_in_use) {
    struct error error;
    struct library *library = stage_loader_load(NULL, NULL, &error);
    struct chain *chain = chain_create("copy", library, &error);
    struct outputs outputs = {
        {{{"steady"}, chain, 1}, {{"busy"}, chain}, {{"raw"}, chain, 1, true}}, 3};
    struct history *history = history_create(&(struct name){"instance"});
    while (++outputs.items[1].revision <= 10010)
        history_record(history, &outputs, "set");

    char *text = history_write(history, &(struct name){""}, &error);
    json_object *answer = json_parse_object(text, strlen(text), "history", &error);
    json_object *list = json_object_object_get(answer, "revisions");
    assert_int_equal(json_object_get_int(json_object_object_get(answer, "forgotten")), 11);
    assert_int_equal(json_object_array_length(list), 10000);
    assert_int_equal(revision_at(list, 0), 1);
    assert_int_equal(revision_at(list, 1), 12);
    assert_int_equal(revision_at(list, 9999), 10010);

    json_object_put(answer);
    free(text);
    history_destroy(history);
    chain_release(chain);
    library_release(library);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_history_keeps_10000_revisions_and_those_in_use)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

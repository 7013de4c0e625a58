#include "tests/unit/unit.h"

#include <math.h>
#include <string.h>

#include "client/engine/result.h"
#include "proto/value/table.h"

/* It is never pinned, so the test needs no device. */
static struct pooled_buffer buffer;

TEST(a_table_keeps_its_cells_and_facts_after_its_buffer_is_reused) {
    for (int rows = 0; rows <= 2; rows += 2) {
        double cells[] = {-1, 1, 2, 3, 4};
        buffer = (struct pooled_buffer){{cells, sizeof cells}, buffer.pool};
        struct frame_result value = {.annotations = {.has_level = true, .level = 7, .unit = "um"},
                                     .offset = sizeof *cells};
        table_init(&value.geometry, &value.annotations, "x y", SAMPLE_F64, 0);
        table_set_rows(&value.geometry, &value.annotations, 9, rows);
        value.bytes = (size_t)rows * 2 * sizeof *cells;

        struct error error;
        struct chain_result *made = chain_result_create(&(rim_frame){0}, 5, "spots", 1);
        assert_true(chain_result_fill(made, &value, &buffer, 0, &error));
        assert_ptr_equal(buffer_pool_take(buffer.pool, sizeof cells, &error), &buffer);
        memset(cells, 0, sizeof cells);

        const rim_result *result = &made->described.result;
        double last = rim_result_value(result, 1, rim_result_column(result, "y"));
        assert_true(rows ? last == 4 : isnan(last));
        assert_int_equal(result->size, value.bytes);
        assert_int_equal(result->truncated, 9);
        assert_true(result->level == 7);
        assert_string_equal(result->unit, "um");
        assert_non_null(strstr(described_result_header(&made->described), "[\"x\",\"y\"]"));
        chain_result_destroy(made);
    }
}

int main(void) {
    buffer.pool = buffer_pool_create(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_keeps_its_cells_and_facts_after_its_buffer_is_reused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

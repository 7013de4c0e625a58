#include "tests/unit/unit.h"

#include <stdio.h>

#include "proto/value/table.h"

static struct error error;

TEST(columns_are_found_by_their_whole_name) {
    struct column_names split;
    columns_split("max_x max x", &split);
    assert_int_equal(split.count, 3);
    for (int i = 0; i < split.count; i++)
        assert_int_equal(columns_find("max_x max x", split.names[i]), i);
    assert_int_equal(columns_find("max_x max x", "ma"), -1);
    assert_int_equal(columns_find("max_x max x", "max x"), -1);
    assert_int_equal(columns_find("", ""), -1);
}

TEST(bad_column_names_are_refused) {
    char columns[COLUMNS_TEXT_SIZE] = "x", name[12];
    assert_false(columns_append(columns, "a b", &error));
    assert_false(columns_append(columns, "", &error));
    assert_false(columns_append(columns, "x", &error));
    int count = 1;
    do
        snprintf(name, sizeof name, "%d", count);
    while (columns_append(columns, name, &error) && ++count);
    assert_contains(error.text, "exceed the limit");
    assert_int_equal(columns_count(columns), count);
}

TEST(the_rows_stop_at_the_limit) {
    struct geometry geometry;
    struct annotations annotations = {0};
    assert_false(is_table(&annotations));
    table_init(&geometry, &annotations, "x y area", SAMPLE_F64, 0);
    assert_true(is_table(&annotations));
    assert_int_equal(geometry_bytes(&geometry), 0);
    assert_true(geometry_check_size(&geometry, 0, &error));
    table_set_rows(&geometry, &annotations, 11, 10);
    assert_int_equal(geometry_bytes(&geometry), 10 * 3 * 8);
    assert_int_equal(annotations.truncated, 11);
    table_set_rows(&geometry, &annotations, 10, 10);
    assert_int_equal(geometry.height, 10);
    assert_int_equal(annotations.truncated, 0);
}

TEST(cells_are_read_in_both_types) {
    struct geometry geometry;
    struct annotations annotations = {0};
    table_init(&geometry, &annotations, "x y", SAMPLE_F64, 2);
    assert_true(table_cell(&geometry, (double[]){1, 2, 0.1, 4}, 1, 0) == 0.1);
    table_init(&geometry, &annotations, "x y", SAMPLE_F32, 2);
    assert_true(table_cell(&geometry, (float[]){1, 2, 3, 4.5F}, 1, 1) == 4.5);
}

TEST(only_a_table_can_be_float64_or_empty) {
    struct geometry geometry;
    struct description description = {2, 1, .dtype = "float64"};
    assert_false(geometry_describe(&geometry, &description, &error));
    assert_true(table_describe(&geometry, &description, "x y", &error));
    assert_false(table_describe(&geometry, &description, "x y z", &error));
    description = (struct description){2, 0, .dtype = "float32"};
    assert_false(geometry_describe(&geometry, &description, &error));
    assert_true(table_describe(&geometry, &description, "x y", &error));
    description.height = TABLE_ROWS_MAX;
    assert_true(table_describe(&geometry, &description, "x y", &error));
    description.height++;
    assert_false(table_describe(&geometry, &description, "x y", &error));
    description = (struct description){2, 1, .dtype = "uint8"};
    assert_false(table_describe(&geometry, &description, "x y", &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_are_found_by_their_whole_name),
        cmocka_unit_test(bad_column_names_are_refused),
        cmocka_unit_test(the_rows_stop_at_the_limit),
        cmocka_unit_test(cells_are_read_in_both_types),
        cmocka_unit_test(only_a_table_can_be_float64_or_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

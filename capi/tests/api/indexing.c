// Gathers, searches, scatters, segments and bins.

#include <math.h>

#include "support.h"

#define INVALID IW_ERROR_INVALID_ARGUMENT
#define OUTSIDE IW_ERROR_OUT_OF_BOUNDS
#define INTS(...) of(vector(IW_TYPE_I32, VALUES(__VA_ARGS__)))
#define FLOATS(...) of(vector(IW_TYPE_F32, VALUES(__VA_ARGS__)))

static int type_of(const iw_array *array) {
    int type;
    OK(iw_array_type(array, &type));
    return type;
}

static void gathers(int type, int index_type) {
    iw_expr *table = of(reshaped(vector(type, VALUES(1, 2, 3, 4, 5, 6)), SIZES(2, 3)));
    iw_array *indices = vector(index_type, VALUES(2, 0));
    HOLDS(eval(EXPR(iw_expr_gather, table, 1, of(indices))), 3, 1, 6, 4);
    HOLDS(eval(EXPR(iw_expr_gather_along, table, 1, of(reshaped(indices, SIZES(2, 1))))), 3, 4);
}

static void searches(int type) {
    iw_expr *sorted = of(vector(type, VALUES(10, 20, 20, 30))), *x = of(vector(type, VALUES(5, 20, 35)));
    HOLDS(eval(EXPR(iw_expr_search_sorted, IW_SIDE_LEFT, sorted, x)), 0, 1, 4);
    HOLDS(eval(EXPR(iw_expr_search_sorted, IW_SIDE_RIGHT, sorted, x)), 0, 3, 4);
    iw_array *set = vector(type, VALUES(35, 7, 5));
    iw_expr *found = EXPR(iw_expr_is_in, x, of(set));
    OK(iw_expr_assign(x, set));
    HOLDS(eval(found), 1, 0, 1);
}

// Long enough that a pass that wrote over its own table would read results.
static void into_the_table(void) {
    enum { LEN = 20000 };
    static double reversed[LEN];
    for (int i = 0; i < LEN; i++) reversed[i] = LEN - 1 - i;
    iw_array *x = eval(EXPR(iw_expr_index, device, SIZES(LEN)));
    OK(iw_expr_assign(EXPR(iw_expr_gather, of(x), 0, of(vector(IW_TYPE_U16, LEN, reversed))), x));
    compare(x, 0, LEN, reversed, __FILE__, __LINE__);
}

static void scatters(int type, int index_type) {
    const struct {
        int update;
        double rows[6], along[6];
    } cases[] = {
        {IW_SCATTER_RULE_REPLACE, {4, 4, 5, 3, 4, 4}, {4, 7, 5, 3, 4, 4}},
        {IW_SCATTER_RULE_ADD, {4, 4, 10, 14, 4, 4}, {4, 11, 10, 7, 4, 4}},
        {IW_SCATTER_RULE_MIN, {4, 4, 1, 3, 4, 4}, {4, 4, 1, 3, 4, 4}},
        {IW_SCATTER_RULE_MAX, {4, 4, 5, 7, 4, 4}, {4, 7, 5, 4, 4, 4}},
    };
    iw_expr *values = of(reshaped(vector(type, VALUES(1, 7, 5, 3)), SIZES(2, 2)));
    iw_expr *rows = of(vector(index_type, VALUES(1, 1))), *four = EXPR(iw_expr_number, type, 4);
    iw_expr *each = of(reshaped(vector(index_type, VALUES(1, 0, 1, 1)), SIZES(2, 2)));
    iw_array *target = zeros(type, SIZES(3, 2));
    for (size_t i = 0; i < COUNT(cases); i++) {
        OK(iw_expr_assign(four, target));
        OK(iw_scatter(cases[i].update, 0, rows, values, target));
        compare(target, 0, 6, cases[i].rows, __FILE__, __LINE__);
        OK(iw_expr_assign(four, target));
        OK(iw_scatter_along(cases[i].update, 0, each, values, target));
        compare(target, 0, 6, cases[i].along, __FILE__, __LINE__);
    }
}

static void sums(void) {
    iw_expr *positions = EXPR(iw_expr_index, device, SIZES(10000));
    iw_expr *parity = EXPR(iw_expr_binary, IW_BINARY_REM, positions, EXPR(iw_expr_number, IW_TYPE_U64, 2));
    iw_array *two = zeros(IW_TYPE_F64, SIZES(2));
    OK(iw_scatter(IW_SCATTER_RULE_ADD, 0, parity, EXPR(iw_expr_number, IW_TYPE_F64, 1), two));
    HOLDS(two, 5000, 5000);
    OK(iw_segment_sum(of(vector(IW_TYPE_F64, VALUES(1e17, 1))), INTS(0, 1, 2), two));
    HOLDS(two, 1e17, 1);

    iw_array *wide = zeros(IW_TYPE_I64, SIZES(3));
    iw_expr *offsets = of(vector(IW_TYPE_U8, VALUES(0, 2, 2, 3)));
    OK(iw_segment_sum(of(vector(IW_TYPE_I8, VALUES(-100, -100, 3))), offsets, wide));
    HOLDS(wide, -200, 0, 3);
}

static void bins(void) {
    iw_array *counts = vector(IW_TYPE_U64, VALUES(9, 9, 9, 9));
    OK(iw_bincount(INTS(2, 0, 2), counts));
    HOLDS(counts, 1, 0, 2, 0);

    iw_expr *x = FLOATS(0.5, 3, 10, 11, NAN), *edges = FLOATS(0, 1, 10);
    iw_expr *bytes = of(vector(IW_TYPE_U8, VALUES(1, 200, 100, 7, 7)));
    HOLDS(ARRAY(iw_histogram_edges, x, edges, NULL), 1, 2);
    HOLDS(ARRAY(iw_histogram_edges, x, edges, x), 0.5, 13);
    HOLDS(ARRAY(iw_histogram_edges, x, edges, bytes), 1, 300);
    iw_array *weighted = ARRAY(iw_histogram_weighted, x, 2, 0, 10, bytes);
    CHECK(type_of(weighted) == IW_TYPE_U64);
    HOLDS(weighted, 201, 100);
    HOLDS(ARRAY(iw_histogram_weighted, x, 2, 0, 10, EXPR(iw_expr_number, IW_TYPE_F64, 0.25)), 0.5, 0.25);
}

static void bad_lookups(void) {
    iw_expr *x = FLOATS(1, 2, 3), *flags = of(zeros(IW_TYPE_BOOL, SIZES(3))), *out = NULL;
    iw_array *y = zeros(IW_TYPE_F32, SIZES(2));
    GIVES(IW_ERROR_TYPE, "`indices` is of type bool, but must be an integer", iw_expr_gather(x, 0, flags, &out));
    GIVES(IW_ERROR_TYPE, "`values` is of type bool", iw_expr_search_sorted(IW_SIDE_LEFT, x, flags, &out));
    GIVES(IW_ERROR_TYPE, "`set` is of type bool", iw_expr_is_in(x, flags, &out));
    GIVES(INVALID, "3 is not an iw_side", iw_expr_search_sorted(3, x, x, &out));
    GIVES(INVALID, "`table` is null", iw_expr_gather_along(NULL, 0, x, &out));
    CHECK(out == NULL);
    GIVES(OUTSIDE, "axis 1", iw_expr_assign(EXPR(iw_expr_gather, x, 1, INTS(0, 1)), y));

    int status = iw_expr_assign(EXPR(iw_expr_gather, x, 0, INTS(0, -7)), y);
    GIVES(OUTSIDE, "-7", status ? status : iw_device_synchronize(device));
}

static void bad_scatters(void) {
    iw_array *y = vector(IW_TYPE_F32, VALUES(7, 8)), *counts = vector(IW_TYPE_U64, VALUES(5, 6)), *out = NULL;
    iw_array *flags = zeros(IW_TYPE_BOOL, SIZES(2));
    iw_expr *x = FLOATS(1, 2), *both = INTS(0, 1), *huge = of(vector(IW_TYPE_U64, VALUES(0, 0x1p63)));
    const int add = IW_SCATTER_RULE_ADD;

    GIVES(INVALID, "5 is not an iw_scatter_rule", iw_scatter(5, 0, both, x, y));
    GIVES(OUTSIDE, "iw_scatter: index -3, at position 1", iw_scatter(add, 0, INTS(0, -3), x, y));
    GIVES(OUTSIDE, "index 9223372036854775808,", iw_scatter_along(add, 0, huge, x, y));
    GIVES(IW_ERROR_SHAPE, "[3]", iw_scatter(add, 0, both, FLOATS(1, 2, 3), y));
    GIVES(IW_ERROR_TYPE, "`indices` is of type f32", iw_scatter(add, 0, x, x, y));
    GIVES(IW_ERROR_TYPE, "`values` is of type i32", iw_scatter(add, 0, both, both, y));
    GIVES(IW_ERROR_TYPE, "must be a number", iw_scatter(add, 0, both, EXPR(iw_expr_number, IW_TYPE_BOOL, 1), flags));
    GIVES(IW_ERROR_OVERLAP, "`target` overlaps `values`", iw_scatter(add, 0, both, of(y), y));
    GIVES(IW_ERROR_OVERLAP, "`target` overlaps `indices`", iw_scatter(add, 0, of(counts), huge, counts));

    GIVES(INVALID, "offset 1, at position 2", iw_segment_sum(x, INTS(0, 2, 1), y));
    GIVES(OUTSIDE, "offset -1, at position 0", iw_segment_sum(x, INTS(-1, 1, 2), y));
    GIVES(IW_ERROR_TYPE, "`target` is of type f32, but must be i64", iw_segment_sum(both, INTS(0, 1, 2), y));
    GIVES(OUTSIDE, "index 2, at position 1", iw_bincount(INTS(0, 2), counts));
    GIVES(IW_ERROR_TYPE, "must be an integer", iw_bincount(x, counts));
    GIVES(INVALID, "at position 1", iw_histogram_edges(x, FLOATS(2, 1), NULL, &out));
    GIVES(IW_ERROR_TYPE, "`edges` is of type i32", iw_histogram_edges(x, both, NULL, &out));
    GIVES(INVALID, "`weights` is null", iw_histogram_weighted(x, 2, 0, 1, NULL, &out));
    GIVES(IW_ERROR_SHAPE, "[3]", iw_histogram_weighted(x, 2, 0, 1, FLOATS(1, 2, 3), &out));
    CHECK(out == NULL);
    HOLDS(y, 7, 8);
    HOLDS(counts, 5, 6);
}

void test_indexing(void) {
    for (int type = IW_TYPE_U8; type <= IW_TYPE_F64; type++) {
        // This goes through all eight types of index.
        int index_type = IW_TYPE_U8 + type % 8;
        gathers(type, index_type);
        searches(type);
        scatters(type, index_type);
    }
    into_the_table();
    sums();
    bins();
    bad_lookups();
    bad_scatters();
}

// Sorts, top-k and quantiles.

#include <math.h>

#include "support.h"

#define UP IW_ORDER_ASCENDING
#define DOWN IW_ORDER_DESCENDING

static void of_type(int type) {
    iw_expr *x = of(reshaped(vector(type, VALUES(3, 1, 3, 2, 9, 0)), SIZES(2, 3)));
    iw_array *sorted = zeros(type, SIZES(2, 3)), *order = zeros(IW_TYPE_U64, SIZES(2, 3));
    OK(iw_sort(UP, x, 1, sorted));
    HOLDS(sorted, 1, 3, 3, 0, 2, 9);
    OK(iw_sort(DOWN, x, 0, sorted));
    HOLDS(sorted, 3, 9, 3, 2, 1, 0);
    OK(iw_argsort(UP, x, 1, order));
    HOLDS(order, 1, 0, 2, 2, 0, 1);
    OK(iw_argsort(DOWN, x, 1, order));
    HOLDS(order, 0, 2, 1, 1, 0, 2);

    iw_array *best = zeros(type, SIZES(2, 2)), *at = zeros(IW_TYPE_U64, SIZES(2, 2));
    OK(iw_top_k(DOWN, x, 1, 2, best, at));
    HOLDS(best, 3, 3, 9, 2);
    HOLDS(at, 0, 2, 1, 0);
    OK(iw_top_k(UP, x, 1, 2, best, at));
    HOLDS(best, 1, 3, 0, 2);
    HOLDS(at, 1, 0, 2, 0);

    for (int other = IW_TYPE_U8; other <= IW_TYPE_F64; other++) {
        iw_expr *labels = of(vector(other, VALUES(10, 20, 30)));
        iw_array *moved = zeros(other, SIZES(2, 3));
        OK(iw_sort_pairs(UP, x, 1, labels, sorted, moved));
        HOLDS(sorted, 1, 3, 3, 0, 2, 9);
        HOLDS(moved, 20, 10, 30, 30, 10, 20);
        OK(iw_sort_pairs(DOWN, x, 1, labels, sorted, moved));
        HOLDS(moved, 10, 30, 20, 20, 10, 30);
    }
}

static void special_values(void) {
    iw_expr *x = of(vector(IW_TYPE_F32, VALUES(-NAN, 0, INFINITY, -0.0, -1)));
    iw_array *order = zeros(IW_TYPE_U64, SIZES(5)), *flags = zeros(IW_TYPE_BOOL, SIZES(5));
    OK(iw_argsort(UP, x, 0, order));
    HOLDS(order, 4, 1, 3, 2, 0);
    OK(iw_argsort(DOWN, x, 0, order));
    HOLDS(order, 0, 2, 1, 3, 4);
    OK(iw_sort(UP, EXPR(iw_expr_unary, IW_UNARY_IS_FINITE, x), 0, flags));
    HOLDS(flags, 0, 0, 1, 1, 1);
}

static void a_long_formula(void) {
    enum { LEN = 9000 };
    static double expected[LEN];
    for (int i = 0; i < LEN; i++) expected[i] = LEN - 1 - i;
    iw_expr *falling = EXPR(iw_expr_unary, IW_UNARY_NOT, EXPR(iw_expr_index, device, SIZES(LEN)));
    iw_array *order = zeros(IW_TYPE_U64, SIZES(LEN));
    OK(iw_argsort(UP, falling, 0, order));
    compare(order, 0, LEN, expected, __FILE__, __LINE__);
}

static void quantiles(int type) {
    iw_expr *x = of(reshaped(vector(type, VALUES(4, 1, 3, 2, 40, 10, 20, 30)), SIZES(2, 4)));
    iw_array *one = zeros(type, 0, NULL), *kept = zeros(type, SIZES(2, 1));
    OK(iw_quantile(x, IW_ALL_AXES, NULL, 0.5, one));
    HOLDS(one, 7);
    OK(iw_quantile(x, SIZES(1), 0.25, kept));
    HOLDS(kept, 1.75, 17.5);
    iw_array *ends = zeros(type, SIZES(2)), *table = zeros(type, SIZES(3, 2));
    OK(iw_quantiles(x, IW_ALL_AXES, NULL, VALUES(1, 0), ends));
    HOLDS(ends, 40, 1);
    OK(iw_quantiles(x, SIZES(1), VALUES(0, 0.5, 1), table));
    HOLDS(table, 1, 10, 2.5, 25, 4, 40);
    OK(iw_quantiles(x, SIZES(1), 0, NULL, zeros(type, SIZES(0, 2))));
    OK(iw_quantile(of(vector(type, VALUES(1, NAN, 2))), IW_ALL_AXES, NULL, 0, one));
    HOLDS(one, NAN);
}

static void refusals(void) {
    const int invalid = IW_ERROR_INVALID_ARGUMENT;
    iw_array *input = vector(IW_TYPE_F32, VALUES(3, 1, 2)), *y = vector(IW_TYPE_F32, VALUES(7, 8, 9));
    iw_array *at = vector(IW_TYPE_U64, VALUES(4, 5, 6)), *pair = zeros(IW_TYPE_F32, SIZES(2));
    iw_expr *x = of(input), *integers = of(zeros(IW_TYPE_U64, SIZES(3)));

    GIVES(invalid, "iw_sort: 0 is not an iw_order", iw_sort(0, x, 0, y));
    GIVES(invalid, "`indices` is null", iw_top_k(UP, x, 0, 3, y, NULL));
    GIVES(IW_ERROR_OUT_OF_BOUNDS, "axis 1", iw_sort(UP, x, 1, y));
    GIVES(IW_ERROR_OUT_OF_BOUNDS, "k is 4", iw_top_k(DOWN, x, 0, 4, y, at));
    GIVES(IW_ERROR_SHAPE, "[2]", iw_sort(UP, x, 0, pair));
    GIVES(IW_ERROR_SHAPE, "[2]", iw_sort_pairs(UP, x, 0, x, y, pair));
    GIVES(IW_ERROR_SHAPE, "[2]", iw_sort_pairs(UP, integers, 0, of(pair), at, y));
    GIVES(IW_ERROR_TYPE, "`target` is of type f32, but must be u64", iw_argsort(UP, x, 0, y));
    GIVES(IW_ERROR_TYPE, "`sorted_values` is of type u64", iw_sort_pairs(UP, x, 0, x, y, at));
    GIVES(IW_ERROR_OVERLAP, "`target` overlaps `expr`", iw_sort(UP, x, 0, input));
    GIVES(IW_ERROR_OVERLAP, "`sorted_values` overlaps `sorted_keys`", iw_sort_pairs(UP, x, 0, x, y, y));
    GIVES(IW_ERROR_OVERLAP, "`indices` overlaps `values`", iw_top_k(UP, integers, 0, 3, at, at));

    GIVES(invalid, "1.5, at position 2", iw_quantiles(x, IW_ALL_AXES, NULL, VALUES(0, 1, 1.5), y));
    GIVES(invalid, "NaN", iw_quantile(x, 0, NULL, NAN, y));
    GIVES(invalid, "`levels` is null", iw_quantiles(x, IW_ALL_AXES, NULL, 3, NULL, y));
    GIVES(IW_ERROR_TOO_LARGE, "overflows", iw_quantiles(x, 0, NULL, SIZE_MAX, (double[]){0}, y));
    GIVES(IW_ERROR_SHAPE, "[3]", iw_quantile(x, SIZES(0), 0.5, y));
    GIVES(IW_ERROR_TYPE, "must be a float", iw_quantile(integers, 0, NULL, 0.5, at));
    HOLDS(y, 7, 8, 9);
    HOLDS(at, 4, 5, 6);
}

void test_sorts(void) {
    for (int type = IW_TYPE_U8; type <= IW_TYPE_F64; type++) of_type(type);
    special_values();
    a_long_formula();
    for (int type = IW_TYPE_F16; type <= IW_TYPE_F64; type++) quantiles(type);
    refusals();
}

// Reductions, to the host and along axes.

#include <math.h>

#include "support.h"

static void each_form_agrees(void) {
    // The second row is 4, 9, 2.
    iw_array *matrix = reshaped(vector(IW_TYPE_F64, VALUES(0, 0, 0, 4, 9, 2)), SIZES(2, 3));
    iw_expr *row = of(ARRAY(iw_array_index, matrix, 0, 1));
    const struct {
        int reduction;
        double first_row, second_row;
    } cases[] = {
        {IW_REDUCTION_SUM, 0, 15},       {IW_REDUCTION_PRODUCT, 0, 72},
        {IW_REDUCTION_MIN, 0, 2},        {IW_REDUCTION_MAX, 0, 9},
        {IW_REDUCTION_ARGMIN, 0, 2},     {IW_REDUCTION_ARGMAX, 0, 1},
        {IW_REDUCTION_MEAN, 0, 5},       {IW_REDUCTION_VAR, 0, 26.0 / 3},
        {IW_REDUCTION_SAMPLE_VAR, 0, 13}, {IW_REDUCTION_STD, 0, sqrt(26.0 / 3)},
        {IW_REDUCTION_SAMPLE_STD, 0, sqrt(13)},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        int reduction = cases[i].reduction;
        int is_position = reduction == IW_REDUCTION_ARGMIN || reduction == IW_REDUCTION_ARGMAX;
        int type = is_position ? IW_TYPE_U64 : IW_TYPE_F64;
        union {
            double number;
            uint64_t position;
        } result;
        OK(iw_reduce(reduction, row, type, &result));
        CHECK(fabs((is_position ? result.position : result.number) - cases[i].second_row) < 1e-14);

        iw_array *one = zeros(type, 0, NULL), *two = zeros(type, SIZES(2));
        OK(iw_reduce_into(reduction, row, IW_ALL_AXES, NULL, one));
        NEAR(one, 1e-15, cases[i].second_row);
        OK(iw_reduce_into(reduction, of(matrix), SIZES(1), two));
        NEAR(two, 1e-15, cases[i].first_row, cases[i].second_row);
    }
    // An empty list is no axes, whatever its pointer.
    iw_array *same = zeros(IW_TYPE_F64, SIZES(2));
    OK(iw_reduce_into(IW_REDUCTION_SUM, of(vector(IW_TYPE_F64, VALUES(4, 5))), 0, NULL, same));
    NEAR(same, 0, 4, 5);
}

static void integers_widen(void) {
    iw_expr *bytes = of(vector(IW_TYPE_I8, VALUES(-100, -100, 3)));
    int64_t sum;
    OK(iw_reduce(IW_REDUCTION_SUM, bytes, IW_TYPE_I64, &sum));
    CHECK(sum == -197);
    iw_array *running = zeros(IW_TYPE_I64, SIZES(3));
    OK(iw_cumsum(bytes, 0, running));
    HOLDS(running, -100, -200, -197);
    HOLDS(ARRAY(iw_histogram, bytes, 4, -100, 100), 2, 0, 1, 0);

    iw_expr *negative = EXPR(iw_expr_binary, IW_BINARY_LT, bytes, EXPR(iw_expr_number, IW_TYPE_I8, 0));
    uint8_t any, all;
    uint64_t count;
    OK(iw_reduce(IW_REDUCTION_ANY, negative, IW_TYPE_BOOL, &any));
    OK(iw_reduce(IW_REDUCTION_ALL, negative, IW_TYPE_BOOL, &all));
    OK(iw_reduce(IW_REDUCTION_SUM, negative, IW_TYPE_U64, &count));
    CHECK(any == 1 && all == 0 && count == 2);
}

static void rows_are_normalised(void) {
    iw_expr *x = of(vector(IW_TYPE_F64, VALUES(0, log(3))));
    iw_array *target = zeros(IW_TYPE_F64, SIZES(2));
    OK(iw_softmax(x, target));
    NEAR(target, 1e-15, 0.25, 0.75);
    iw_expr *weight = EXPR(iw_expr_number, IW_TYPE_F64, 2), *bias = EXPR(iw_expr_number, IW_TYPE_F64, 10);
    OK(iw_layer_norm(x, weight, bias, 0, target));
    NEAR(target, 1e-15, 8, 12);
}

void test_reductions(void) {
    each_form_agrees();
    integers_widen();
    rows_are_normalised();
}

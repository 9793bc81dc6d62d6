// Each image function, on a few pixels whose results can be worked out by hand.

#include <math.h>

#include "support.h"

static iw_array *blank(int type, size_t width, size_t height, size_t channels) {
    return ARRAY(iw_image_zeros, device, type, width, height, channels);
}

// A padded image of bytes.
static iw_array *image(size_t width, size_t channels, size_t count, const double *samples) {
    size_t height = count / width / channels;
    iw_array *padded = blank(IW_TYPE_U8, width, height, channels);
    OK(iw_array_copy(reshaped(vector(IW_TYPE_U8, count, samples), SIZES(height, width, channels)), padded));
    return padded;
}

static void pitches_and_regions(void) {
    iw_array *memory = vector(IW_TYPE_F32, VALUES(1, 2, 3, -1, 4, 5, 6, -1));
    iw_array *whole = ARRAY(iw_image_wrap, device, IW_TYPE_F32, data_of(memory), 3, 2, 1, 16, 0);
    iw_array *left = ARRAY(iw_image_roi, whole, 0, 0, 1, 2), *right = ARRAY(iw_image_roi, whole, 2, 0, 1, 2);
    size_t pitch;
    OK(iw_image_pitch(right, &pitch));
    CHECK(pitch == 16);
    OK(iw_image_scale_bias(left, 5, 1, right));
    OK(iw_image_scale_bias(whole, 2, 0, whole));
    HOLDS(memory, 2, 4, 12, -1, 8, 10, 42, -1);

    iw_array *plane = reshaped(vector(IW_TYPE_F32, VALUES(1, 2, 3, 4, 5, 6)), SIZES(2, 3));
    iw_array *square = ARRAY(iw_image_roi, plane, 1, 0, 2, 2);
    HOLDS(eval(EXPR(iw_expr_binary, IW_BINARY_ADD, of(square), of(zeros(IW_TYPE_F32, SIZES(2, 2))))), 2, 3, 5, 6);
}

static void every_pair_of_types(void) {
    const int types[] = {IW_TYPE_U8, IW_TYPE_U16, IW_TYPE_I16, IW_TYPE_F16, IW_TYPE_F32, IW_TYPE_F64};
    for (size_t from = 0; from < COUNT(types); from++) {
        iw_array *source = reshaped(vector(types[from], VALUES(3, 100)), SIZES(1, 2));
        for (size_t to = 0; to < COUNT(types); to++) {
            iw_array *target = blank(types[to], 2, 1, 1);
            OK(iw_image_scale_bias(source, 2, -1, target));
            HOLDS(target, 5, 199);
        }
    }
}

static void samples(void) {
    iw_array *a = image(3, 1, VALUES(10, 20, 30)), *b = image(3, 1, VALUES(40, 20, 0));
    iw_array *bytes = blank(IW_TYPE_U8, 3, 1, 1), *floats = blank(IW_TYPE_F32, 3, 1, 1);
    OK(iw_image_weighted_sum(a, 10, b, -2, 0.5, floats));
    HOLDS(floats, 20.5, 160.5, 300.5);
    OK(iw_image_convert(floats, bytes));
    HOLDS(bytes, 20, 160, 255);
    OK(iw_image_abs_diff(a, b, bytes));
    HOLDS(bytes, 30, 0, 30);

    const double thresholded[][3] = {{0, 0, 9}, {9, 9, 0}, {10, 20, 20}, {0, 0, 30}, {10, 20, 0}};
    for (int kind = IW_THRESHOLD_BINARY; kind <= IW_THRESHOLD_TO_ZERO_INVERTED; kind++) {
        const double *wanted = thresholded[kind - IW_THRESHOLD_BINARY];
        OK(iw_image_threshold(a, kind, 20, 9, bytes));
        HOLDS(bytes, wanted[0], wanted[1], wanted[2]);
    }
    OK(iw_image_threshold(b, IW_THRESHOLD_TRUNCATE, 25, 0, b));
    HOLDS(b, 25, 20, 0);

    double inverted[256];
    for (int i = 0; i < 256; i++) inverted[i] = 255 - i;
    OK(iw_image_look_up(a, vector(IW_TYPE_F32, 256, inverted), floats));
    HOLDS(floats, 245, 235, 225);
    OK(iw_image_look_up(b, vector(IW_TYPE_U8, 256, inverted), b));
    HOLDS(b, 230, 235, 255);
}

static void channels(void) {
    iw_array *rgb = image(2, 3, VALUES(100, 0, 10, 0, 200, 30));
    iw_array *two = blank(IW_TYPE_U8, 2, 1, 2), *grey = blank(IW_TYPE_F64, 2, 1, 1);
    OK(iw_image_select_channels(rgb, SIZES(2, 0), two));
    HOLDS(two, 10, 100, 30, 0);
    OK(iw_image_gray(rgb, IW_STANDARD_BT601, grey));
    NEAR(grey, 1e-14, 29.9 + 1.14, 117.4 + 3.42);
    OK(iw_image_gray(rgb, IW_STANDARD_BT709, grey));
    NEAR(grey, 1e-14, 21.26 + 0.722, 143.04 + 2.166);

    const int statistics[] = {IW_REDUCTION_MIN, IW_REDUCTION_MAX, IW_REDUCTION_MEAN, IW_REDUCTION_STD};
    const double wanted[][3] = {{0, 0, 10}, {100, 200, 30}, {50, 100, 20}, {50, 100, 10}};
    for (size_t i = 0; i < COUNT(statistics); i++) {
        double found[3];
        OK(iw_image_statistic(statistics[i], rgb, 3, found));
        CHECK(memcmp(found, wanted[i], sizeof found) == 0);
    }

    iw_array *planes = zeros(IW_TYPE_F32, SIZES(3, 1, 1)), *wide = blank(IW_TYPE_I16, 2, 1, 2);
    OK(iw_image_resize_normalize_planar(rgb, IW_INTERPOLATION_BILINEAR, VALUES(10, 20, 0), (double[]){2, 4, 8}, planes));
    HOLDS(planes, 20, 20, 2.5);
    OK(iw_image_scale_bias_channels(two, VALUES(1, -1), (double[]){5, 0}, wide));
    OK(iw_image_scale_bias_channels(wide, VALUES(2, 1), (double[]){0, 1}, wide));
    HOLDS(wide, 30, -99, 70, 1);
}

static void cameras(void) {
    iw_array *rgb = blank(IW_TYPE_U8, 2, 1, 3);
    OK(iw_image_nv12_to_rgb(image(2, 1, VALUES(16, 235)), image(1, 2, VALUES(128, 128)),
                            IW_STANDARD_BT709, IW_RANGE_LIMITED, rgb));
    HOLDS(rgb, 0, 0, 0, 255, 255, 255);
    // V is 50 above neutral: red gains 1.402 times that, and green loses 0.714 times.
    OK(iw_image_yuyv_to_rgb(image(2, 2, VALUES(100, 128, 50, 178)), IW_STANDARD_BT601, IW_RANGE_FULL, rgb));
    HOLDS(rgb, 170, 64, 100, 120, 14, 50);
}

static void geometry(void) {
    iw_array *square = image(2, 1, VALUES(1, 2, 3, 4)), *target = blank(IW_TYPE_U8, 2, 2, 1);
    const double moved[][4] = {{2, 1, 4, 3}, {3, 4, 1, 2}, {3, 1, 4, 2}, {4, 3, 2, 1}, {2, 4, 1, 3}};
    for (int way = IW_ORIENTATION_FLIP_HORIZONTAL; way <= IW_ORIENTATION_COUNTERCLOCKWISE; way++) {
        const double *wanted = moved[way - IW_ORIENTATION_FLIP_HORIZONTAL];
        OK(iw_image_orient(square, way, target));
        HOLDS(target, wanted[0], wanted[1], wanted[2], wanted[3]);
    }
    iw_array *pair = image(2, 1, VALUES(0, 100)), *four = blank(IW_TYPE_F32, 4, 1, 1);
    OK(iw_image_resize(pair, IW_INTERPOLATION_NEAREST, four));
    HOLDS(four, 0, 0, 100, 100);
    OK(iw_image_resize(pair, IW_INTERPOLATION_BILINEAR, four));
    HOLDS(four, 0, 25, 75, 100);
}

static void filters(void) {
    iw_array *row = image(3, 1, VALUES(10, 20, 30)), *target = blank(IW_TYPE_F64, 3, 1, 1);
    // These taps shift by two pixels, and so show what lies beyond the edge.
    const double beyond[][2] = {{7, 7}, {10, 10}, {20, 10}, {30, 20}};
    for (int border = IW_BORDER_CONSTANT; border <= IW_BORDER_REFLECT101; border++) {
        const double *wanted = beyond[border - IW_BORDER_CONSTANT];
        OK(iw_image_filter(row, VALUES(1, 0, 0, 0, 0), VALUES(1), border, 7, target));
        HOLDS(target, wanted[0], wanted[1], 10);
    }
    OK(iw_image_box_blur(row, 3, 1, IW_BORDER_CONSTANT, 0, target));
    NEAR(target, 1e-15, 10, 20, 50.0 / 3);
    double side = exp(-0.125), total = 1 + 2 * side;
    OK(iw_image_gaussian_blur(row, 3, 1, 2, IW_BORDER_CONSTANT, 0, target));
    NEAR(target, 1e-14, (10 + 20 * side) / total, 20, (30 + 20 * side) / total);
}

static void ranks_and_weights(void) {
    iw_array *row = image(4, 1, VALUES(10, 90, 30, 20)), *target = blank(IW_TYPE_I16, 4, 1, 1);
    const double picked[][4] = {{10, 10, 20, 20}, {10, 30, 30, 20}, {90, 90, 90, 30}};
    for (int rank = IW_RANK_FILTER_EROSION; rank <= IW_RANK_FILTER_DILATION; rank++) {
        const double *wanted = picked[rank - IW_RANK_FILTER_EROSION];
        OK(iw_image_rank_filter(row, rank, 3, 1, NULL, IW_BORDER_REPLICATE, 0, target));
        HOLDS(target, wanted[0], wanted[1], wanted[2], wanted[3]);
    }
    const uint8_t ends[] = {1, 0, 2};
    OK(iw_image_rank_filter(row, IW_RANK_FILTER_DILATION, 3, 1, ends, IW_BORDER_CONSTANT, 0, target));
    CHECK(iw_image_rank_filter(row, IW_RANK_FILTER_MEDIAN, 3, 1, ends, IW_BORDER_CONSTANT, 0, target) == IW_ERROR_INVALID_ARGUMENT);
    HOLDS(target, 90, 30, 90, 30);
    OK(iw_image_filter_weights(row, 2, 1, (double[]){-1, 1}, IW_BORDER_REPLICATE, 0, target));
    HOLDS(target, 0, 80, -60, -10);
}

static void warps_and_batches(void) {
    iw_array *row = image(4, 1, VALUES(10, 20, 40, 80)), *target = blank(IW_TYPE_U8, 2, 1, 1);
    OK(iw_image_warp(row, 2, (double[]){1, 0, -1.5, 0, 1, 0}, IW_INTERPOLATION_BILINEAR, IW_BORDER_REPLICATE, 0, target));
    HOLDS(target, 30, 60);
    OK(iw_image_warp(row, 3, (double[]){1, 0, 0, 0, 1, 0, 0, 0, 3}, IW_INTERPOLATION_NEAREST, IW_BORDER_REPLICATE, 0, target));
    CHECK(iw_image_warp(row, 2, (double[6]){0}, IW_INTERPOLATION_NEAREST, IW_BORDER_REPLICATE, 0, target) == IW_ERROR_INVALID_ARGUMENT);
    HOLDS(target, 10, 80);
    OK(iw_image_remap(row, vector(IW_TYPE_F32, VALUES(2, 9)), vector(IW_TYPE_F32, VALUES(0)), IW_INTERPOLATION_LANCZOS3,
                      IW_BORDER_CONSTANT, 7, target));
    HOLDS(target, 40, 7);

    iw_array *batch = reshaped(vector(IW_TYPE_U8, VALUES(10, 20, 40, 80)), SIZES(2, 1, 2, 1));
    iw_array *means = zeros(IW_TYPE_F32, SIZES(2, 1, 1, 1));
    OK(iw_image_resize(batch, IW_INTERPOLATION_AREA, means));
    HOLDS(means, 15, 60);
    const iw_array *crops[] = {ARRAY(iw_image_roi, row, 1, 0, 2, 1), row};
    OK(iw_image_resize_normalize_planar_all(2, crops, IW_INTERPOLATION_AREA, VALUES(10), (double[]){5}, means));
    HOLDS(means, 4, 5.5);
}

void test_images(void) {
    pitches_and_regions();
    every_pair_of_types();
    samples();
    channels();
    cameras();
    geometry();
    filters();
    ranks_and_weights();
    warps_and_batches();
}

// Bad arguments give a status and a message, and change nothing.

#include <math.h>
#include <pthread.h>

#include "support.h"

#define INVALID IW_ERROR_INVALID_ARGUMENT

static iw_array *x, *y, *out;
static iw_expr *e, *out_expr;

static void null_pointers(void) {
    float value = 0;
    GIVES(INVALID, "iw_saxpy: `x` is null", iw_saxpy(1, 1, NULL, &value));
    GIVES(INVALID, "`y` is null", iw_saxpy(1, 1, &value, NULL));
    GIVES(INVALID, "`out` is null", iw_device_cpu(NULL));
    GIVES(INVALID, "`device` is null", iw_array_zeros(NULL, IW_TYPE_F32, SIZES(1), &out));
    GIVES(INVALID, "`shape` is null", iw_array_zeros(device, IW_TYPE_F32, 1, NULL, &out));
    GIVES(INVALID, "null", iw_array_wrap(device, IW_TYPE_F32, NULL, SIZES(1), NULL, 0, &out));
    GIVES(INVALID, "`values` is null", iw_array_read(x, NULL, 16));
    GIVES(INVALID, "`y` is null", iw_blas_axpy(1, x, NULL));
    GIVES(INVALID, "`b` is null", iw_expr_binary(IW_BINARY_ADD, e, NULL, &out_expr));
    GIVES(INVALID, "`result` is null", iw_reduce(IW_REDUCTION_SUM, e, IW_TYPE_F32, NULL));
    GIVES(INVALID, "`axes` is null", iw_reduce_into(IW_REDUCTION_SUM, e, 1, NULL, y));
    GIVES(INVALID, "`source` is null", iw_image_convert(NULL, y));
    GIVES(INVALID, "null", iw_dlpack_import(NULL, NULL, &out));
    GIVES(INVALID, "not aligned", iw_saxpy(1, 1, (float *)((char *)&value + 1), &value));
    iw_array_free(NULL);
    iw_expr_free(NULL);
    iw_device_free(NULL);
}

static void unknown_constants(void) {
    const int32_t codes[] = {0, -1, 1000, INT32_MIN, INT32_MAX};
    for (size_t i = 0; i < COUNT(codes); i++) {
        int32_t code = codes[i];
        GIVES(INVALID, "not an iw_type", iw_array_zeros(device, code, SIZES(1), &out));
        GIVES(INVALID, "not an iw_unary", iw_expr_unary(code, e, &out_expr));
        GIVES(INVALID, "not an iw_binary", iw_expr_binary(code, e, e, &out_expr));
        GIVES(INVALID, "not an iw_ternary", iw_expr_ternary(code, e, e, e, &out_expr));
        GIVES(INVALID, "not an iw_cast", iw_expr_cast(code, e, IW_TYPE_U8, &out_expr));
        GIVES(INVALID, "not an iw_distribution", iw_expr_random(device, IW_TYPE_F32, SIZES(1), code, 0, &out_expr));
        GIVES(INVALID, "not an iw_reduction", iw_reduce_into(code, e, 0, NULL, y));
        GIVES(INVALID, "not an iw_threshold", iw_image_threshold(x, code, 0, 0, y));
        GIVES(INVALID, "not an iw_standard", iw_image_gray(x, code, y));
        GIVES(INVALID, "not an iw_orientation", iw_image_orient(x, code, y));
        GIVES(INVALID, "not an iw_interpolation", iw_image_resize(x, code, y));
        GIVES(INVALID, "not an iw_border", iw_image_box_blur(x, 3, 3, code, 0, y));
    }
    GIVES(INVALID, "unknown bits", iw_array_wrap(device, IW_TYPE_F32, data_of(x), SIZES(1), NULL, 2, &out));
}

static void sizes_that_overflow(void) {
    float values[2] = {0};
    GIVES(IW_ERROR_TOO_LARGE, "overflows", iw_saxpy(SIZE_MAX, 1, values, values + 1));
    GIVES(IW_ERROR_TOO_LARGE, "overflows", iw_saxpy(SIZE_MAX / 4 + 2, 1, values, values + 1));
    GIVES(IW_ERROR_TOO_LARGE, "overflows", iw_array_zeros(device, IW_TYPE_U8, SIZES(SIZE_MAX, 2), &out));
    GIVES(IW_ERROR_TOO_LARGE, "overflows", iw_array_zeros(device, IW_TYPE_F64, SIZES(SIZE_MAX / 4), &out));
    GIVES(IW_ERROR_TOO_LARGE, "limit of 8", iw_array_zeros(device, IW_TYPE_U8, SIZE_MAX, (size_t[]){1}, &out));
    GIVES(IW_ERROR_TOO_LARGE, "overflows", iw_array_wrap(device, IW_TYPE_F32, data_of(x), SIZES(2, SIZE_MAX, 3), NULL, 0, &out));
    GIVES(IW_ERROR_TOO_LARGE, "address space", iw_array_wrap(device, IW_TYPE_F32, data_of(x), SIZES(3), (ptrdiff_t[]){PTRDIFF_MIN}, 0, &out));
    GIVES(IW_ERROR_TOO_LARGE, "overflows", iw_image_zeros(device, IW_TYPE_F32, SIZE_MAX, 2, 3, &out));
    GIVES(IW_ERROR_TOO_LARGE, "overflows", iw_expr_index(device, SIZES(SIZE_MAX, 2), &out_expr));
    GIVES(IW_ERROR_OUT_OF_MEMORY, "out of memory", iw_array_zeros(device, IW_TYPE_U8, SIZES(SIZE_MAX / 4), &out));
}

static void overlaps(void) {
    float values[] = {1, 2, 3};
    GIVES(IW_ERROR_OVERLAP, "`y` overlaps `x`", iw_saxpy(2, 1, values, values + 1));
    GIVES(IW_ERROR_OVERLAP, "`y` overlaps `x`", iw_saxpy(2, 1, values + 1, values));
    GIVES(IW_ERROR_OVERLAP, "`y` overlaps `x`", iw_saxpy(3, 1, values, values));
    iw_array *host = ARRAY(iw_array_wrap, cpu, IW_TYPE_F32, values, SIZES(2), NULL, 0);
    GIVES(IW_ERROR_OVERLAP, "`values`", iw_array_read(host, values + 1, 8));
    CHECK(values[0] == 1 && values[1] == 2 && values[2] == 3);

    iw_array *turned = ARRAY(iw_array_permute, x, SIZES(1, 0)), *row = ARRAY(iw_array_index, x, 0, 0);
    GIVES(IW_ERROR_OVERLAP, "overlaps", iw_blas_axpy(1, x, x));
    GIVES(IW_ERROR_OVERLAP, "overlaps", iw_blas_rot(row, ARRAY(iw_array_index, x, 1, 0), 0, 1));
    GIVES(IW_ERROR_OVERLAP, "`y` overlaps `a`", iw_blas_gemv(1, x, zeros(IW_TYPE_F32, SIZES(2)), 0, row));
    GIVES(IW_ERROR_OVERLAP, "overlaps", iw_array_copy(turned, x));
    GIVES(IW_ERROR_OVERLAP, "`target` overlaps `expr`", iw_expr_assign(e, turned));
    GIVES(IW_ERROR_OVERLAP, "overlaps", iw_expr_assign(EXPR(iw_expr_binary, IW_BINARY_ADD, e, of(row)), x));
    GIVES(IW_ERROR_OVERLAP, "overlaps", iw_reduce_into(IW_REDUCTION_SUM, e, SIZES(0), row));
    GIVES(IW_ERROR_OVERLAP, "overlaps", iw_cumsum(e, 0, x));
    GIVES(IW_ERROR_OVERLAP, "overlaps", iw_image_box_blur(x, 3, 3, IW_BORDER_REFLECT, 0, x));
    iw_array *as_halves = ARRAY(iw_array_wrap, device, IW_TYPE_F16, data_of(x), SIZES(2, 2), NULL, 0);
    GIVES(IW_ERROR_OVERLAP, "overlaps", iw_image_scale_bias(x, 1, 0, as_halves));

    iw_array *repeated = ARRAY(iw_array_wrap, device, IW_TYPE_F32, data_of(x), SIZES(2), (ptrdiff_t[]){0}, 0);
    GIVES(IW_ERROR_OVERLAP, "overlaps itself", iw_blas_scal(2, repeated));
    iw_array *fixed = ARRAY(iw_array_wrap, device, IW_TYPE_F32, data_of(x), SIZES(2, 2), NULL, IW_READ_ONLY);
    GIVES(IW_ERROR_READ_ONLY, "`y` is read-only", iw_blas_swap(y, fixed));
    GIVES(IW_ERROR_READ_ONLY, "read-only", iw_image_scale_bias(fixed, 2, 0, fixed));
}

static void operands_that_disagree(void) {
    iw_array *integers = zeros(IW_TYPE_I32, SIZES(2, 2));
    double result = 7;
    GIVES(IW_ERROR_TYPE, "`y` is of type i32, but must be f32", iw_blas_axpy(1, x, integers));
    GIVES(IW_ERROR_TYPE, "must be a float", iw_expr_unary(IW_UNARY_SIN, of(integers), &out_expr));
    GIVES(IW_ERROR_TYPE, "`b` is of type i32", iw_expr_binary(IW_BINARY_ADD, e, of(integers), &out_expr));
    GIVES(IW_ERROR_TYPE, "`result` is of type f64", iw_reduce(IW_REDUCTION_SUM, e, IW_TYPE_F64, &result));
    GIVES(IW_ERROR_TYPE, "u8, u16", iw_image_convert(integers, y));
    GIVES(INVALID, "256, which is not a value of u8", iw_expr_number(IW_TYPE_U8, 256, &out_expr));
    GIVES(INVALID, "not a value", iw_expr_number(IW_TYPE_I64, 0.5, &out_expr));
    GIVES(INVALID, "not a value", iw_expr_number(IW_TYPE_U64, INFINITY, &out_expr));
    GIVES(IW_ERROR_SHAPE, "iw_blas_axpy: the shapes [2, 2] and [3]", iw_blas_axpy(1, x, zeros(IW_TYPE_F32, SIZES(3))));
    GIVES(IW_ERROR_SHAPE, "takes 16 bytes, not 8", iw_array_read(x, &result, sizeof result));
    GIVES(IW_ERROR_SHAPE, "no elements", iw_reduce(IW_REDUCTION_MAX, of(zeros(IW_TYPE_F64, SIZES(0))), IW_TYPE_F64, &result));
    GIVES(IW_ERROR_SHAPE, "1 channels, not 0", iw_image_statistic(IW_REDUCTION_MEAN, x, 0, &result));
    GIVES(IW_ERROR_OUT_OF_BOUNDS, "iw_array_slice", iw_array_slice(x, 0, 0, 3, 1, &out));
    GIVES(INVALID, "step", iw_array_slice(x, 0, 0, 2, 0, &out));
    GIVES(IW_ERROR_UNAVAILABLE, "iw_device_cuda", iw_device_cuda(SIZE_MAX, &(iw_device *){NULL}));
    CHECK(result == 7);
    if (on_gpu) {
        GIVES(IW_ERROR_DEVICE_MISMATCH, "cuda:0", iw_blas_axpy(1, ARRAY(iw_array_zeros, cpu, IW_TYPE_F32, SIZES(2, 2)), y));
        GIVES(INVALID, "not device", iw_array_wrap(device, IW_TYPE_F64, &result, SIZES(1), NULL, 0, &out));
    }
}

static void *fail_on_another_thread(void *unused) {
    CHECK(*iw_last_error() == 0);
    GIVES(INVALID, "iw_blas_scal", iw_blas_scal(1, NULL));
    return unused;
}

static void each_thread_has_its_message(void) {
    pthread_t thread;
    GIVES(INVALID, "iw_device_synchronize", iw_device_synchronize(NULL));
    CHECK(pthread_create(&thread, NULL, fail_on_another_thread, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    GIVES(IW_OK, "iw_device_synchronize: `device` is null", iw_device_synchronize(device));
}

void test_errors(void) {
    x = reshaped(vector(IW_TYPE_F32, VALUES(1, 2, 3, 4)), SIZES(2, 2));
    y = reshaped(vector(IW_TYPE_F32, VALUES(5, 6, 7, 8)), SIZES(2, 2));
    e = of(x);
    null_pointers();
    unknown_constants();
    sizes_that_overflow();
    overlaps();
    operands_that_disagree();
    each_thread_has_its_message();
    CHECK(out == NULL && out_expr == NULL);
    HOLDS(x, 1, 2, 3, 4);
    HOLDS(y, 5, 6, 7, 8);
}

// Complex numbers, Fourier transforms and convolutions.

#include <complex.h>

#include "support.h"

#define PART(name, z) eval(EXPR(iw_expr_unary, IW_UNARY_##name, z))

static iw_expr *binary(int operation, const iw_expr *a, const iw_expr *b) {
    return EXPR(iw_expr_binary, operation, a, b);
}

static void arithmetic(int part) {
    iw_expr *re = of(vector(part, VALUES(3, 0))), *im = of(vector(part, VALUES(4, -2)));
    iw_expr *z = binary(IW_BINARY_COMPLEX, re, im);
    HOLDS(PART(NORM, z), 5, 2);
    HOLDS(PART(IM, binary(IW_BINARY_MUL, z, z)), 24, 0);
    HOLDS(PART(RE, binary(IW_BINARY_DIV, z, im)), 0.75, 0);
    HOLDS(PART(IM, EXPR(iw_expr_unary, IW_UNARY_SQRT, z)), 1, -1);
    HOLDS(PART(RE, EXPR(iw_expr_matmul, z, EXPR(iw_expr_unary, IW_UNARY_CONJ, z))), 29);
}

static void transforms(int part) {
    iw_array *x = vector(part, VALUES(1, 2, 0, 0));
    iw_expr *spectrum = EXPR(iw_expr_transform, IW_TRANSFORM_FFT, of(x), IW_ALL_AXES, NULL);
    HOLDS(PART(RE, spectrum), 3, 1, -1, 1);
    HOLDS(PART(IM, EXPR(iw_expr_transform, IW_TRANSFORM_FFT_SHIFT, spectrum, SIZES(0))), 0, 2, 0, -2);
    HOLDS(PART(RE, EXPR(iw_expr_transform, IW_TRANSFORM_IFFT, spectrum, SIZES(0))), 1, 2, 0, 0);

    iw_expr *taps = of(vector(part, VALUES(1, -1)));
    HOLDS(eval(EXPR(iw_expr_convolve, IW_CONVOLUTION_FULL, of(x), taps)), 1, 1, -2, 0, 0);
    HOLDS(eval(EXPR(iw_expr_correlate, IW_CONVOLUTION_VALID, of(x), taps)), -1, 2, 0);

    iw_expr *half = EXPR(iw_expr_transform, IW_TRANSFORM_RFFT, of(x), SIZES(0));
    OK(iw_expr_assign(EXPR(iw_expr_irfft, binary(IW_BINARY_MUL, half, half), SIZES(0), 4), x));
    HOLDS(x, 1, 4, 4, 0);
    GIVES(IW_ERROR_SHAPE, "4 or 5", iw_expr_assign(EXPR(iw_expr_irfft, half, SIZES(0), 6), x));
}

static void the_layout_is_that_of_c(void) {
    float complex values[] = {1 + 2 * I, 3 - 5 * I}, sum;
    iw_array *z = zeros(IW_TYPE_COMPLEX_F32, SIZES(2));
    OK(iw_array_write(z, values, sizeof values));
    HOLDS(PART(IM, binary(IW_BINARY_ADD, of(z), EXPR(iw_expr_scalar, IW_TYPE_COMPLEX_F32, values))), 4, -3);
    OK(iw_reduce(IW_REDUCTION_SUM, of(z), IW_TYPE_COMPLEX_F32, &sum));
    CHECK(sum == 4 - 3 * I);

    iw_expr *out;
    GIVES(IW_ERROR_TYPE, "complex f32, but must be real", iw_expr_binary(IW_BINARY_LT, of(z), of(z), &out));
    GIVES(IW_ERROR_TYPE, "must be real", iw_expr_cast(IW_CAST_PLAIN, of(z), IW_TYPE_F32, &out));
    GIVES(IW_ERROR_TYPE, "f32 or f64", iw_expr_transform(IW_TRANSFORM_RFFT, of(z), SIZES(0), &out));
}

void test_transforms(void) {
    for (int part = IW_TYPE_F32; part <= IW_TYPE_F64; part++) {
        arithmetic(part);
        transforms(part);
    }
    the_layout_is_that_of_c();
}

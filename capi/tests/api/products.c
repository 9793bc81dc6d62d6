// Matrix products: as expressions, as gemm, and as einsum.

#include <math.h>

#include "support.h"

#define OPERANDS(...) COUNT(((const iw_expr *[]){__VA_ARGS__})), (const iw_expr *[]){__VA_ARGS__}

static iw_array *square(int type, size_t count, const double *values) {
    return reshaped(vector(type, count, values), SIZES(2, 2));
}

static iw_expr *times(const iw_expr *a, const iw_expr *b) { return EXPR(iw_expr_matmul, a, b); }

static iw_expr *plus(const iw_expr *a, const iw_expr *b) {
    return EXPR(iw_expr_binary, IW_BINARY_ADD, a, b);
}

static void of_numbers(int type) {
    iw_expr *a = of(reshaped(vector(type, VALUES(1, 2, 3, 4, 5, 6)), SIZES(2, 3)));
    iw_expr *b = of(reshaped(vector(type, VALUES(1, 0, 2, 1, 0, 3)), SIZES(3, 2)));
    HOLDS(eval(times(a, b)), 5, 11, 14, 23);
    HOLDS(eval(plus(times(a, b), of(vector(type, VALUES(10, 20))))), 15, 31, 24, 43);
    HOLDS(eval(times(a, of(vector(type, VALUES(1, 1, 2))))), 9, 21);
    HOLDS(eval(EXPR(iw_expr_einsum, "ij,jk->ki", OPERANDS(a, b))), 5, 14, 11, 23);
    HOLDS(eval(EXPR(iw_expr_einsum, "ij,ji", OPERANDS(a, b))), 28);
}

static void widening(void) {
    const int narrow[] = {IW_TYPE_I8, IW_TYPE_F16, IW_TYPE_BF16};
    for (size_t i = 0; i < COUNT(narrow); i++) {
        iw_expr *x = of(vector(narrow[i], VALUES(127, -100, 2)));
        iw_expr *product = EXPR(iw_expr_widening_matmul, x, x);
        int type;
        OK(iw_expr_type(product, &type));
        CHECK(type == (i == 0 ? IW_TYPE_I32 : IW_TYPE_F32));
        // No narrow type holds this.
        HOLDS(eval(product), 26133);
    }
}

static void gemm(int type) {
    iw_array *a = square(type, VALUES(1, 2, 3, 4)), *c = square(type, VALUES(NAN, NAN, NAN, NAN));
    iw_array *transposed = ARRAY(iw_array_permute, a, SIZES(1, 0));
    OK(iw_blas_gemm(1, a, transposed, 0, c));
    HOLDS(c, 5, 11, 11, 25);
    OK(iw_blas_gemm(2, a, a, -1, c));
    HOLDS(c, 9, 9, 19, 19);
}

// Several tiles, so that a product that wrote over its own factor would read results.
static void into_a_factor(void) {
    enum { SIDE = 300 };
    static double shift[SIDE][SIDE], values[SIDE][SIDE], expected[SIDE][SIDE];
    for (int i = 0; i < SIDE; i++) {
        shift[i][SIDE - 1 - i] = 1;
        for (int j = 0; j < SIDE; j++) values[i][j] = i * SIDE + j;
    }
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) expected[i][j] = values[SIDE - 1 - i][j] + values[i][j];
    iw_array *x = reshaped(vector(IW_TYPE_F32, SIDE * SIDE, *values), SIZES(SIDE, SIDE));
    iw_expr *flip = of(reshaped(vector(IW_TYPE_F32, SIDE * SIDE, *shift), SIZES(SIDE, SIDE)));
    OK(iw_expr_assign(plus(times(flip, of(x)), of(x)), x));
    compare(x, 0, SIDE * SIDE, *expected, __FILE__, __LINE__);

    OK(iw_array_copy(reshaped(vector(IW_TYPE_F32, SIDE * SIDE, *values), SIZES(SIDE, SIDE)), x));
    OK(iw_expr_assign(EXPR(iw_expr_einsum, "ij->ji", OPERANDS(of(x))), x));
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) expected[i][j] = values[j][i];
    compare(x, 0, SIDE * SIDE, *expected, __FILE__, __LINE__);
}

// The second sums are so long that they are cut into runs.
static void onto_the_target(void) {
    for (size_t depth = 2; depth <= 20000; depth *= 10000) {
        iw_array *ones = zeros(IW_TYPE_F32, SIZES(2, depth));
        OK(iw_expr_assign(EXPR(iw_expr_number, IW_TYPE_F32, 1), ones));
        iw_array *c = square(IW_TYPE_F32, VALUES(1, 2, 3, 4));
        iw_expr *product = times(of(ones), of(ARRAY(iw_array_permute, ones, SIZES(1, 0))));
        OK(iw_expr_assign(plus(product, of(c)), c));
        HOLDS(c, depth + 1, depth + 2, depth + 3, depth + 4);
    }
}

static void refusals(void) {
    iw_array *a = square(IW_TYPE_F32, VALUES(1, 2, 3, 4)), *c = square(IW_TYPE_F32, VALUES(5, 6, 7, 8));
    iw_array *transposed = ARRAY(iw_array_permute, c, SIZES(1, 0));
    iw_array *wide = zeros(IW_TYPE_F32, SIZES(3, 2)), *doubles = zeros(IW_TYPE_F64, SIZES(2, 2));
    iw_expr *out, *flags = of(zeros(IW_TYPE_BOOL, SIZES(2, 2)));

    GIVES(IW_ERROR_OVERLAP, "`c` overlaps `a`", iw_blas_gemm(1, c, a, 0, c));
    GIVES(IW_ERROR_OVERLAP, "`c` overlaps `b`", iw_blas_gemm(1, a, transposed, 0, c));
    GIVES(IW_ERROR_OVERLAP, "`target` overlaps", iw_expr_assign(times(of(a), of(transposed)), c));
    GIVES(IW_ERROR_SHAPE, "[3, 2]", iw_blas_gemm(1, a, wide, 0, c));
    GIVES(IW_ERROR_SHAPE, "[3, 2]", iw_expr_assign(times(of(c), of(wide)), c));
    GIVES(IW_ERROR_TYPE, "`b` is of type f64", iw_blas_gemm(1, a, doubles, 0, c));
    HOLDS(c, 5, 6, 7, 8);

    GIVES(IW_ERROR_TYPE, "`b` is of type f64", iw_expr_matmul(of(a), of(doubles), &out));
    GIVES(IW_ERROR_TYPE, "must be a number", iw_expr_matmul(flags, flags, &out));
    GIVES(IW_ERROR_TYPE, "must be i8, f16 or bf16", iw_expr_widening_matmul(of(a), of(a), &out));
    GIVES(IW_ERROR_INVALID_ARGUMENT, "`b` is null", iw_expr_matmul(of(a), NULL, &out));

    GIVES(IW_ERROR_INVALID_ARGUMENT, "`subscripts` is null", iw_expr_einsum(NULL, OPERANDS(of(a)), &out));
    GIVES(IW_ERROR_INVALID_ARGUMENT, "`count` is 0", iw_expr_einsum("", 0, NULL, &out));
    GIVES(IW_ERROR_INVALID_ARGUMENT, "`operands[1]` is null",
          iw_expr_einsum("ij,jk", OPERANDS(of(a), NULL), &out));
    GIVES(IW_ERROR_TYPE, "`operands[1]` is of type f64",
          iw_expr_einsum("ij,jk", OPERANDS(of(a), of(doubles)), &out));
    GIVES(IW_ERROR_INVALID_ARGUMENT, "position 4", iw_expr_einsum("ij,j?", OPERANDS(of(a), of(a)), &out));
    GIVES(IW_ERROR_SHAPE, "iw_expr_einsum", iw_expr_einsum("ij,jk", OPERANDS(of(a), of(wide)), &out));
}

void test_products(void) {
    for (int type = IW_TYPE_U8; type <= IW_TYPE_F64; type++) of_numbers(type);
    widening();
    for (int type = IW_TYPE_F16; type <= IW_TYPE_F64; type++) gemm(type);
    into_a_factor();
    onto_the_target();
    refusals();
}

// Each operation's number leads to that operation. Expected values come from C and its libm.

#include <math.h>

#include "support.h"

#define UNARY(name, a) eval(EXPR(iw_expr_unary, IW_UNARY_##name, a))
#define BINARY(name, a, b) eval(EXPR(iw_expr_binary, IW_BINARY_##name, a, b))

static double recip(double x) { return 1 / x; }
static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

static void float_functions(void) {
    const struct {
        int operation;
        double (*model)(double);
    } ones[] = {
        {IW_UNARY_RECIP, recip}, {IW_UNARY_SQRT, sqrt},   {IW_UNARY_CBRT, cbrt},
        {IW_UNARY_FLOOR, floor}, {IW_UNARY_CEIL, ceil},   {IW_UNARY_TRUNC, trunc},
        {IW_UNARY_ROUND, round}, {IW_UNARY_ABS, fabs},    {IW_UNARY_ROUND_TIES_EVEN, rint},
        {IW_UNARY_EXP, exp},     {IW_UNARY_EXP2, exp2},   {IW_UNARY_EXPM1, expm1},
        {IW_UNARY_LOG, log},     {IW_UNARY_LOG2, log2},   {IW_UNARY_LOG10, log10},
        {IW_UNARY_LOG1P, log1p}, {IW_UNARY_SIN, sin},     {IW_UNARY_COS, cos},
        {IW_UNARY_TAN, tan},     {IW_UNARY_ASIN, asin},   {IW_UNARY_ACOS, acos},
        {IW_UNARY_ATAN, atan},   {IW_UNARY_SINH, sinh},   {IW_UNARY_COSH, cosh},
        {IW_UNARY_TANH, tanh},   {IW_UNARY_ERF, erf},     {IW_UNARY_SIGMOID, sigmoid},
        {IW_UNARY_ASINH, asinh}, {IW_UNARY_ACOSH, acosh}, {IW_UNARY_ATANH, atanh},
    };
    const struct {
        int operation;
        double (*model)(double, double);
    } twos[] = {{IW_BINARY_POW, pow}, {IW_BINARY_ATAN2, atan2}, {IW_BINARY_HYPOT, hypot},
                {IW_BINARY_COPYSIGN, copysign}, {IW_BINARY_REM, fmod}};
    iw_expr *x = of(vector(IW_TYPE_F64, VALUES(0.3, -0.7, 2.5)));
    iw_expr *y = EXPR(iw_expr_number, IW_TYPE_F64, -2);
    for (size_t i = 0; i < COUNT(ones); i++) {
        double (*f)(double) = ones[i].model;
        NEAR(eval(EXPR(iw_expr_unary, ones[i].operation, x)), 1e-14, f(0.3), f(-0.7), f(2.5));
    }
    for (size_t i = 0; i < COUNT(twos); i++) {
        double (*f)(double, double) = twos[i].model;
        NEAR(eval(EXPR(iw_expr_binary, twos[i].operation, x, y)), 1e-14, f(0.3, -2), f(-0.7, -2), f(2.5, -2));
    }
    NEAR(BINARY(POWI, x, EXPR(iw_expr_number, IW_TYPE_I32, 3)), 1e-14, 0.027, -0.343, 15.625);

    iw_expr *odd = of(vector(IW_TYPE_F32, VALUES(NAN, INFINITY, 1)));
    HOLDS(UNARY(IS_NAN, odd), 1, 0, 0);
    HOLDS(UNARY(IS_FINITE, odd), 0, 0, 1);
    HOLDS(UNARY(IS_INFINITE, odd), 0, 1, 0);
    HOLDS(UNARY(IS_SIGN_NEGATIVE, x), 0, 1, 0);
    HOLDS(UNARY(NEXT_UP, y), nextafter(-2, 0));
    HOLDS(UNARY(NEXT_DOWN, y), nextafter(-2, -3));
    NEAR(BINARY(LOG_ADD_EXP, y, y), 1e-14, log(2) - 2);
}

static void integer_operations(void) {
    iw_expr *a = of(vector(IW_TYPE_I8, VALUES(-127, 2, 127)));
    iw_expr *b = of(vector(IW_TYPE_I8, VALUES(3, 2, 4)));
    HOLDS(UNARY(NEG, a), 127, -2, -127);
    HOLDS(UNARY(SIGNUM, a), -1, 1, 1);
    HOLDS(UNARY(SQUARE, b), 9, 4, 16);
    HOLDS(UNARY(NOT, b), ~3, ~2, ~4);
    HOLDS(BINARY(ADD, a, b), -124, 4, -125);
    HOLDS(BINARY(SUB, a, b), 126, 0, 123);
    HOLDS(BINARY(MUL, a, b), -125, 4, -4);
    HOLDS(BINARY(DIV, a, b), -42, 1, 31);
    HOLDS(BINARY(DIV_FLOOR, a, b), -43, 1, 31);
    HOLDS(BINARY(REM_FLOOR, a, b), 2, 0, 3);
    HOLDS(BINARY(MINIMUM, a, b), -127, 2, 4);
    HOLDS(BINARY(MAXIMUM, a, b), 3, 2, 127);
    HOLDS(BINARY(EQ, a, b), 0, 1, 0);
    HOLDS(BINARY(NE, a, b), 1, 0, 1);
    HOLDS(BINARY(LT, a, b), 1, 0, 0);
    HOLDS(BINARY(LE, a, b), 1, 1, 0);
    HOLDS(BINARY(GT, a, b), 0, 0, 1);
    HOLDS(BINARY(GE, a, b), 0, 1, 1);
    HOLDS(BINARY(AND, a, b), -127 & 3, 2, 4);
    HOLDS(BINARY(OR, a, b), -127 | 3, 2, 127);
    HOLDS(BINARY(XOR, a, b), -127 ^ 3, 0, 123);
    HOLDS(BINARY(SHL, b, b), 24, 8, 64);
    HOLDS(BINARY(SHR, a, b), -16, 0, 7);
    HOLDS(BINARY(SATURATING_ADD, a, b), -124, 4, 127);
    HOLDS(BINARY(SATURATING_SUB, a, b), -128, 0, 123);
    HOLDS(BINARY(SATURATING_MUL, a, b), -128, 4, 127);

    iw_expr *less = EXPR(iw_expr_binary, IW_BINARY_LT, a, b), *one = EXPR(iw_expr_number, IW_TYPE_I8, 1);
    HOLDS(eval(EXPR(iw_expr_ternary, IW_TERNARY_SELECT, less, one, b)), 1, 2, 4);
    HOLDS(eval(EXPR(iw_expr_ternary, IW_TERNARY_MUL_ADD, b, b, one)), 10, 5, 17);
    HOLDS(eval(EXPR(iw_expr_ternary, IW_TERNARY_CLAMP, a, one, b)), 1, 2, 4);
    int32_t type;
    OK(iw_expr_type(less, &type));
    CHECK(type == IW_TYPE_BOOL);
}

static void casts_and_scalars(void) {
    iw_expr *x = of(vector(IW_TYPE_F32, VALUES(-3, 1.5, 2.5, 300, NAN)));
    HOLDS(eval(EXPR(iw_expr_cast, IW_CAST_PLAIN, x, IW_TYPE_U8)), 0, 1, 2, 255, 0);
    HOLDS(eval(EXPR(iw_expr_cast, IW_CAST_SATURATING, x, IW_TYPE_U8)), 0, 2, 2, 255, 0);
    HOLDS(eval(EXPR(iw_expr_cast, IW_CAST_SATURATING, x, IW_TYPE_F16)), -3, 1.5, 2.5, 300, NAN);

    uint64_t large = UINT64_MAX - 1, found;
    iw_array *target = zeros(IW_TYPE_U64, 0, NULL);
    OK(iw_expr_assign(EXPR(iw_expr_scalar, IW_TYPE_U64, &large), target));
    OK(iw_array_read(target, &found, sizeof found));
    CHECK(found == large);
    HOLDS(eval(EXPR(iw_expr_scalar, IW_TYPE_BOOL, (uint8_t[]){7})), 1);
}

static void in_place_with_broadcasting(void) {
    iw_array *all = vector(IW_TYPE_F32, VALUES(1, 2, 3, 4, 5, 6));
    iw_array *matrix = reshaped(all, SIZES(2, 3));
    iw_array *ends = ARRAY(iw_array_slice, matrix, 1, 0, 3, 2);
    iw_array *middle = ARRAY(iw_array_slice, matrix, 1, 1, 2, 1);
    iw_expr *product = EXPR(iw_expr_binary, IW_BINARY_MUL, of(ends), of(middle));
    OK(iw_expr_assign(product, ends));
    HOLDS(all, 2, 2, 6, 20, 5, 30);
    // Another handle to the same elements is in place too.
    OK(iw_expr_assign(product, ARRAY(iw_array_slice, matrix, 1, 0, 3, 2)));
    HOLDS(all, 4, 2, 12, 100, 5, 150);
}

static void generated_values(void) {
    HOLDS(eval(EXPR(iw_expr_index, device, SIZES(2, 2))), 0, 1, 2, 3);
    const double means[] = {0.5, 0}, variances[] = {1.0 / 12, 1};
    for (int i = 0; i < 2; i++) {
        int distribution = i ? IW_DISTRIBUTION_NORMAL : IW_DISTRIBUTION_UNIFORM;
        iw_expr *random = EXPR(iw_expr_random, device, IW_TYPE_F64, SIZES(1000000), distribution, 7);
        double mean, variance;
        OK(iw_reduce(IW_REDUCTION_MEAN, random, IW_TYPE_F64, &mean));
        OK(iw_reduce(IW_REDUCTION_VAR, random, IW_TYPE_F64, &variance));
        CHECK(fabs(mean - means[i]) < 0.01 && fabs(variance - variances[i]) < 0.01);
    }
}

void test_expressions(void) {
    float_functions();
    integer_operations();
    casts_and_scalars();
    in_place_with_broadcasting();
    generated_values();
}

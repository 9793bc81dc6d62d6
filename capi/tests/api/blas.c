// BLAS, on arrays and on host pointers.

#include <math.h>

#include "support.h"

static void on_arrays(int type) {
    iw_array *x = vector(type, VALUES(3, -4)), *y = vector(type, VALUES(1, 2));
    double number;
    ptrdiff_t position;
    OK(iw_blas_dot(x, y, &number));
    CHECK(number == -5);
    OK(iw_blas_nrm2(x, &number));
    CHECK(number == 5);
    OK(iw_blas_asum(x, &number));
    CHECK(number == 7);
    OK(iw_blas_iamax(x, &position));
    CHECK(position == 1);
    OK(iw_blas_iamax(zeros(type, SIZES(0)), &position));
    CHECK(position == -1);

    OK(iw_blas_axpy(2, x, y));
    HOLDS(y, 7, -6);
    OK(iw_blas_axpby(1, x, -2, y));
    HOLDS(y, -11, 8);
    OK(iw_blas_scal(0.5, y));
    OK(iw_blas_swap(x, y));
    HOLDS(x, -5.5, 4);
    OK(iw_blas_rot(x, y, 2, 1));
    HOLDS(x, -8, 4);
    HOLDS(y, 11.5, -12);
    OK(iw_blas_gemv(2, reshaped(vector(type, VALUES(1, 2, 3, 4)), SIZES(2, 2)), x, 4, y));
    HOLDS(y, 46, -64);
}

static void columns_of_one_matrix_are_apart(void) {
    iw_array *matrix = reshaped(vector(IW_TYPE_U8, VALUES(1, 2, 3, 4, 5, 6)), SIZES(3, 2));
    OK(iw_blas_swap(ARRAY(iw_array_index, matrix, 1, 0), ARRAY(iw_array_index, matrix, 1, 1)));
    HOLDS(matrix, 2, 1, 4, 3, 6, 5);
}

static void on_host_pointers(size_t n) {
    float *floats = malloc(2 * n * sizeof(float));
    double *doubles = malloc(2 * n * sizeof(double));
    for (size_t i = 0; i < 2 * n; i++) doubles[i] = floats[i] = 0.1f * i;
    OK(iw_saxpy(n, 1.23f, floats, floats + n));
    OK(iw_daxpy(n, 1.23, doubles, doubles + n));
    for (size_t i = 0; i < n; i++) {
        float x = 0.1f * i, y = 0.1f * (n + i);
        CHECK(floats[i] == x && floats[n + i] == fmaf(1.23f, x, y));
        CHECK(doubles[n + i] == fma(1.23, x, y));
    }
    free(floats);
    free(doubles);
}

void test_blas(void) {
    for (int type = IW_TYPE_F16; type <= IW_TYPE_F64; type++) on_arrays(type);
    columns_of_one_matrix_are_apart();
    OK(iw_saxpy(0, 1, NULL, NULL));
    on_host_pointers(1);
    on_host_pointers(3000001);
}

// Solves and factorisations.

#include "support.h"

#define SQUARE(type, ...) reshaped(vector(type, VALUES(__VA_ARGS__)), SIZES(2, 2))

static void solves(int type) {
    iw_array *a = SQUARE(type, 4, 2, 2, 5), *b = vector(type, VALUES(8, 12)), *sign, *ln;
    iw_array *lower = ARRAY(iw_linalg_cholesky, a, NULL);
    HOLDS(lower, 2, 0, 1, 2);
    HOLDS(ARRAY(iw_linalg_solve, a, b, NULL), 1, 2);
    HOLDS(ARRAY(iw_linalg_cholesky_solve, lower, b, NULL), 1, 2);
    HOLDS(ARRAY(iw_linalg_solve_triangular, a, b, IW_TRIANGLE_UNIT_UPPER, NULL), -16, 12);
    HOLDS(ARRAY(iw_linalg_inv, a, NULL), 0.3125, -0.125, -0.125, 0.25);
    HOLDS(ARRAY(iw_linalg_det, a, NULL), 16);
    OK(iw_linalg_log_det(a, NULL, &sign, &ln));
    HOLDS(keep_array(sign), 1);
    NEAR(keep_array(ln), 1e-6, 2.7725887);
}

static void decompositions(int type) {
    iw_array *a = SQUARE(type, 2, 0, 0, -4), *first, *second, *third;
    OK(iw_linalg_qr(a, NULL, &first, &second));
    HOLDS(keep_array(first), 1, 0, 0, -1);
    HOLDS(keep_array(second), 2, 0, 0, 4);
    OK(iw_linalg_eigh(a, NULL, &first, &second));
    HOLDS(keep_array(first), -4, 2);
    HOLDS(keep_array(second), 0, 1, 1, 0);
    OK(iw_linalg_svd(a, NULL, &first, &second, &third));
    HOLDS(keep_array(first), 0, 1, -1, 0);
    HOLDS(keep_array(second), 4, 2);
    HOLDS(keep_array(third), 0, 1, 1, 0);
    HOLDS(ARRAY(iw_linalg_eigvalsh, a, NULL), -4, 2);
    HOLDS(ARRAY(iw_linalg_svdvals, a, NULL), 4, 2);
    HOLDS(ARRAY(iw_linalg_pinv, a, NULL), 0.5, 0, 0, -0.25);
    HOLDS(ARRAY(iw_linalg_lstsq, a, vector(type, VALUES(2, 8)), NULL), 1, -2);
}

static void faults(void) {
    iw_array *a = SQUARE(IW_TYPE_F32, 1, 3, 3, 1), *status = zeros(IW_TYPE_I32, 0, NULL), *out = NULL;
    GIVES(IW_ERROR_NUMERICAL, "not positive definite: pivot 1", iw_linalg_cholesky(a, NULL, &out));
    GIVES(IW_ERROR_TYPE, "`b`", iw_linalg_solve(a, vector(IW_TYPE_F64, VALUES(1, 2)), NULL, &out));
    GIVES(IW_ERROR_INVALID_ARGUMENT, "`r` is null", iw_linalg_qr(a, NULL, &out, NULL));
    CHECK(out == NULL);
    ARRAY(iw_linalg_cholesky, a, status);
    HOLDS(status, 2);
}

void test_linalg(void) {
    for (int wide = 0; wide < 2; wide++) {
        solves(wide ? IW_TYPE_F64 : IW_TYPE_F32);
        decompositions(wide ? IW_TYPE_F64 : IW_TYPE_F32);
    }
    faults();
}

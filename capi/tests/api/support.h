// Short ways to make and read handles. Each handle is freed after its test.

#include "../check.h"

#define SIZES(...) COUNT(((size_t[]){__VA_ARGS__})), (size_t[]){__VA_ARGS__}
#define VALUES(...) COUNT(((double[]){__VA_ARGS__})), (double[]){__VA_ARGS__}

// The array or the expression that a function gives through its last argument.
#define ARRAY(function, ...) ({ iw_array *made; OK(function(__VA_ARGS__, &made)); keep_array(made); })
#define EXPR(function, ...) ({ iw_expr *made; OK(function(__VA_ARGS__, &made)); keep_expr(made); })

// The array holds these values, in row-major order: exactly, or within a relative error.
#define HOLDS(array, ...) compare(array, 0, VALUES(__VA_ARGS__), __FILE__, __LINE__)
#define NEAR(array, error, ...) compare(array, error, VALUES(__VA_ARGS__), __FILE__, __LINE__)

extern iw_device *device, *cpu;
extern int on_gpu;

iw_array *keep_array(iw_array *array);
iw_expr *keep_expr(iw_expr *expr);

iw_array *zeros(int type, size_t rank, const size_t *shape);
iw_array *vector(int type, size_t count, const double *values);
iw_array *reshaped(const iw_array *array, size_t rank, const size_t *shape);
iw_expr *of(const iw_array *array);
iw_array *eval(const iw_expr *expr);
void *data_of(const iw_array *array);
void compare(const iw_array *array, double error, size_t count, const double *wanted,
             const char *file, int line);

void test_arrays(void), test_blas(void), test_dlpack(void), test_errors(void);
void test_expressions(void), test_images(void), test_products(void), test_reductions(void);
void test_indexing(void), test_linalg(void), test_sorts(void), test_streams(void), test_transforms(void);

// Runs each group of tests on each device, in a process of its own, so that all failures show.

#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

iw_device *device, *cpu;
int on_gpu;

static iw_array *arrays[4096];
static iw_expr *exprs[4096];
static size_t array_count, expr_count;

iw_array *keep_array(iw_array *array) {
    CHECK(array_count < COUNT(arrays));
    return arrays[array_count++] = array;
}

iw_expr *keep_expr(iw_expr *expr) {
    CHECK(expr_count < COUNT(exprs));
    return exprs[expr_count++] = expr;
}

iw_array *zeros(int type, size_t rank, const size_t *shape) {
    return ARRAY(iw_array_zeros, device, type, rank, shape);
}

iw_array *reshaped(const iw_array *array, size_t rank, const size_t *shape) {
    return ARRAY(iw_array_reshape, array, rank, shape);
}

iw_expr *of(const iw_array *array) { return EXPR(iw_expr_array, array); }

iw_array *eval(const iw_expr *expr) { return ARRAY(iw_expr_eval, expr); }

void *data_of(const iw_array *array) {
    void *data;
    OK(iw_array_data(array, &data));
    return data;
}

iw_array *vector(int type, size_t count, const double *values) {
    iw_array *doubles = zeros(IW_TYPE_F64, 1, &count);
    OK(iw_array_write(doubles, values, count * sizeof(double)));
    return eval(EXPR(iw_expr_cast, IW_CAST_PLAIN, of(doubles), type));
}

void compare(const iw_array *array, double error, size_t count, const double *wanted,
             const char *file, int line) {
    double found[count];
    iw_array *doubles = eval(EXPR(iw_expr_cast, IW_CAST_PLAIN, of(array), IW_TYPE_F64));
    gives(IW_OK, "", iw_array_read(doubles, found, sizeof found), file, line);
    for (size_t i = 0; i < count; i++) {
        int same = found[i] == wanted[i] || (isnan(found[i]) && isnan(wanted[i]));
        if (!same && !(fabs(found[i] - wanted[i]) <= error * fabs(wanted[i]))) {
            fprintf(stderr, "%s:%d: element %zu is %.17g, not %.17g\n", file, line, i, found[i],
                    wanted[i]);
            exit(1);
        }
    }
}

static void run(const char *name, void (*test)(void)) {
    iw_device *devices[2];
    int count = open_devices(devices);
    cpu = devices[0];
    for (on_gpu = 0; on_gpu < count; on_gpu++) {
        device = devices[on_gpu];
        test();
        while (array_count) iw_array_free(arrays[--array_count]);
        while (expr_count) iw_expr_free(exprs[--expr_count]);
        printf("%s passed on the %s\n", name, on_gpu ? "GPU" : "CPU");
    }
    while (count) iw_device_free(devices[--count]);
}

int main(void) {
    const struct {
        const char *name;
        void (*test)(void);
    } groups[] = {
        {"arrays", test_arrays},         {"blas", test_blas},
        {"dlpack", test_dlpack},         {"errors", test_errors},
        {"expressions", test_expressions}, {"images", test_images},
        {"products", test_products},     {"reductions", test_reductions},
        {"indexing", test_indexing},     {"sorts", test_sorts},
        {"streams", test_streams},       {"transforms", test_transforms},
        {"linalg", test_linalg},
    };
    for (size_t i = 0; i < COUNT(groups); i++) {
        pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0) {
            run(groups[i].name, groups[i].test);
            exit(0);
        }
    }
    int status, failures = 0;
    while (wait(&status) > 0) {
        if (WIFSIGNALED(status)) fprintf(stderr, "a group died of signal %d\n", WTERMSIG(status));
        failures += status != 0;
    }
    return failures != 0;
}

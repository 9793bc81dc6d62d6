// The squared distance between two vectors, in one pass with no temporary array.

#include <ironwarp.h>
#include <stdio.h>

int main(void) {
    const float a[] = {1, 2, 3, 4}, b[] = {1, 0, 6, 8};
    const size_t n = 4;
    iw_device *device = NULL;
    iw_array *x = NULL, *y = NULL;
    iw_expr *e[4] = {NULL};
    const char *name = NULL;
    float distance = 0;

    int failed = iw_device_best(&device)
        || iw_device_name(device, &name)
        || iw_array_zeros(device, IW_TYPE_F32, 1, &n, &x)
        || iw_array_zeros(device, IW_TYPE_F32, 1, &n, &y)
        || iw_array_write(x, a, sizeof a)
        || iw_array_write(y, b, sizeof b)
        || iw_expr_array(x, &e[0])
        || iw_expr_array(y, &e[1])
        || iw_expr_binary(IW_BINARY_SUB, e[0], e[1], &e[2])
        || iw_expr_unary(IW_UNARY_SQUARE, e[2], &e[3])
        || iw_reduce(IW_REDUCTION_SUM, e[3], IW_TYPE_F32, &distance);
    if (failed) {
        fprintf(stderr, "%s\n", iw_last_error());
    } else {
        printf("%g on %s\n", distance, name);
    }

    for (int i = 0; i < 4; i++) {
        iw_expr_free(e[i]);
    }
    iw_array_free(x);
    iw_array_free(y);
    iw_device_free(device);
    return failed;
}

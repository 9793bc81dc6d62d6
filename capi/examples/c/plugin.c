// A plugin with its own copy of ironwarp inside. It runs on a GPU if there is one.

#include <ironwarp.h>

int plugin_saxpy(size_t n, float a, const float *x, float *y) {
    iw_device *device = NULL;
    iw_array *device_x = NULL, *device_y = NULL;
    size_t bytes = n * sizeof(float);

    int failed = iw_device_best(&device)
        || iw_array_zeros(device, IW_TYPE_F32, 1, &n, &device_x)
        || iw_array_zeros(device, IW_TYPE_F32, 1, &n, &device_y)
        || iw_array_write(device_x, x, bytes)
        || iw_array_write(device_y, y, bytes)
        || iw_blas_axpy(a, device_x, device_y)
        || iw_array_read(device_y, y, bytes);

    iw_array_free(device_x);
    iw_array_free(device_y);
    iw_device_free(device);
    return failed;
}

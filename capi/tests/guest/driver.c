// A program that links the archive and -lcuda. Its own calls reach the driver, and its context is kept.

#define _GNU_SOURCE
#include <dlfcn.h>

#include "../check.h"

int cuInit(unsigned flags);
int cuCtxCreate_v2(void **context, unsigned flags, int device);
int cuCtxDestroy_v2(void *context);
int cuCtxGetCurrent(void **context);
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active);

static void *current_context(void) {
    void *context;
    CHECK(cuCtxGetCurrent(&context) == 0);
    return context;
}

static int primary_context_is_active(void) {
    unsigned flags;
    int active;
    CHECK(cuDevicePrimaryCtxGetState(0, &flags, &active) == 0);
    return active != 0;
}

static void work(void) {
    iw_device *gpu;
    OK(iw_device_cuda(0, &gpu));
    OK(iw_device_synchronize(gpu));
    // The mock driver runs no kernels.
    if (gpu_is_required()) {
        iw_array *array;
        float values[] = {1, 2};
        OK(iw_array_zeros(gpu, IW_TYPE_F32, 1, (size_t[]){2}, &array));
        OK(iw_array_write(array, values, sizeof values));
        OK(iw_blas_scal(3, array));
        OK(iw_array_read(array, values, sizeof values));
        CHECK(values[0] == 3 && values[1] == 6);
        iw_array_free(array);
    }
    iw_device_free(gpu);
}

int main(void) {
    Dl_info owner;
    CHECK(dladdr((void *)cuInit, &owner) && strstr(owner.dli_fname, "libcuda.so"));
    CHECK(cuInit(0) == 0);

    void *own;
    CHECK(cuCtxCreate_v2(&own, 0, 0) == 0 && !primary_context_is_active());
    work();
    CHECK(current_context() == own && primary_context_is_active());
    CHECK(cuCtxDestroy_v2(own) == 0);
    work();
    CHECK(current_context() == NULL);
    printf("the program's cuInit is that of %s\n", owner.dli_fname);
}

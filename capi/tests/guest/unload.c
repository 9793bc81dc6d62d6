// Rounds of dlopen, compute and dlclose, and then an exit with arrays alive.
//
//   unload LIBRARY ELEMENTS [MIB]
//
// LIBRARY exports iw_*, or plugin_saxpy, or both. Memory may grow by MIB.

#include <dlfcn.h>
#include <malloc.h>

#include "../check.h"

enum { ROUNDS = 100, SETTLED = 10 };
enum { HEAP_NOISE = 64 << 10, RESIDENT_NOISE = 8 << 20 };

static void *library;
static iw_array *freed_at_exit;

typedef struct {
    long threads, resident, heap, gpu;
} Usage;

static long status_field(const char *name) {
    FILE *file = fopen("/proc/self/status", "r");
    char line[256];
    long value = -1;
    while (fgets(line, sizeof line, file)) {
        if (strstr(line, name) == line) value = atol(line + strlen(name));
    }
    fclose(file);
    CHECK(value >= 0);
    return value;
}

static long gpu_bytes_in_use(void) {
    if (!gpu_is_required()) return 0;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), *context;
    CHECK(driver);
    int (*retain)(void **, int) = dlsym(driver, "cuDevicePrimaryCtxRetain");
    int (*push)(void *) = dlsym(driver, "cuCtxPushCurrent_v2");
    int (*pop)(void **) = dlsym(driver, "cuCtxPopCurrent_v2");
    int (*ask)(size_t *, size_t *) = dlsym(driver, "cuMemGetInfo_v2");
    size_t unused, total;
    CHECK(!retain(&context, 0) && !push(context) && !ask(&unused, &total) && !pop(&context));
    return total - unused;
}

static Usage usage(void) {
    long gpu = gpu_bytes_in_use();
    struct mallinfo2 heap = mallinfo2();
    return (Usage){status_field("Threads:"), status_field("VmRSS:") << 10, heap.uordblks + heap.hblkhd, gpu};
}

// An array on the best device, with work queued on it.
static iw_array *busy_array(size_t n) {
    iw_device *device;
    iw_array *array;
    int32_t is_gpu;
    CHECK(CALL(iw_device_best, &device) == IW_OK && CALL(iw_device_is_gpu, device, &is_gpu) == IW_OK);
    CHECK(is_gpu || !gpu_is_required());
    CHECK(CALL(iw_array_zeros, device, IW_TYPE_F32, 1, &n, &array) == IW_OK);
    CHECK(CALL(iw_blas_scal, 2, array) == IW_OK);
    CALL(iw_device_free, device);
    return array;
}

static void compute(size_t n, float *x, float *y) {
    for (size_t i = 0; i < n; i++) x[i] = i, y[i] = 1;
    __typeof__(iw_saxpy) *saxpy = dlsym(library, "plugin_saxpy");
    if (!saxpy) saxpy = dlsym(library, "iw_saxpy");
    CHECK(saxpy && saxpy(n, 2, x, y) == 0);
    for (size_t i = 0; i < n; i++) CHECK(y[i] == 2 * i + 1);
    if (dlsym(library, "iw_array_free")) {
        CALL(iw_array_free, busy_array(n));
        CHECK(CALL(iw_blas_scal, 2, NULL) == IW_ERROR_INVALID_ARGUMENT);
    }
}

// It is registered first, so it runs after the driver has shut down.
static void free_late(void) {
    if (freed_at_exit) CALL(iw_array_free, freed_at_exit);
}

int main(int argc, char **argv) {
    CHECK(argc >= 3 && atexit(free_late) == 0);
    long allowed = argc > 3 ? atol(argv[3]) << 20 : 0;
    size_t n = atol(argv[2]);
    float *x = malloc(n * sizeof(float)), *y = malloc(n * sizeof(float));
    Usage before = {0};
    for (int round = 1; round <= ROUNDS; round++) {
        CHECK((library = dlopen(argv[1], RTLD_NOW)));
        compute(n, x, y);
        CHECK(dlclose(library) == 0);
        if (round == SETTLED) before = usage();
    }
    Usage after = usage();
    printf("%s, %zu elements, rounds %d to %d: threads %ld to %ld, heap %+ld B, resident %+ld B, GPU %+ld B; %s\n",
           strrchr(argv[1], '/') + 1, n, SETTLED, ROUNDS, before.threads, after.threads, after.heap - before.heap,
           after.resident - before.resident, after.gpu - before.gpu,
           dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) ? "stays loaded" : "is unloaded");
    CHECK(after.threads <= before.threads && after.gpu - before.gpu <= allowed);
    CHECK(after.heap - before.heap < HEAP_NOISE + allowed);
    CHECK(after.resident - before.resident < RESIDENT_NOISE + allowed);

    CHECK((library = dlopen(argv[1], RTLD_NOW)));
    if (dlsym(library, "iw_array_free")) {
        freed_at_exit = busy_array(n);
        busy_array(n);
    }
}

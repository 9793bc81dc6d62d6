// A host that flushes subnormals and rounds towards zero gets the usual bits, and keeps its mode.

#include <fenv.h>

#include "../check.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
static unsigned mode(void) { return _mm_getcsr() & 0xffc0; }
static void flush_subnormals(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }
#elif defined(__aarch64__)
static unsigned mode(void) { return __builtin_aarch64_get_fpcr(); }
static void flush_subnormals(void) { __builtin_aarch64_set_fpcr(mode() | 1u << 24); }
#else
#error "this test doesn't know how to flush subnormals here"
#endif

// Large enough for the library's threads, which then start in the host's mode.
enum { N = 1 << 20 };
// The bits of a subnormal float count its units of 2^-149.
static union {
    float value;
    uint32_t units;
} x[N], y[N];

static void on_host_pointers(size_t n) {
    for (size_t i = 0; i < n; i++) x[i].units = 3, y[i].units = 1;
    // 1.25 * 3 + 1 is nearest to 5.
    OK(iw_saxpy(n, 1.25f, &x->value, &y->value));
    for (size_t i = 0; i < n; i++) CHECK(y[i].units == 5);
}

static void on_arrays(const iw_device *device) {
    iw_array *ones, *target;
    iw_expr *one, *tiny;
    size_t n = N;
    double sum;
    OK(iw_array_zeros(device, IW_TYPE_F32, 1, &n, &ones));
    OK(iw_array_zeros(device, IW_TYPE_F32, 1, &n, &target));
    OK(iw_expr_number(IW_TYPE_F32, 1, &one));
    OK(iw_expr_assign(one, ones));
    // The scalars arrive as doubles: 1.75 units round to 2, and then 1 more is added.
    OK(iw_expr_number(IW_TYPE_F32, 0x1.cp-149, &tiny));
    OK(iw_expr_assign(tiny, target));
    OK(iw_blas_axpy(0x1p-149, ones, target));
    OK(iw_array_read(target, y, sizeof y));
    for (size_t i = 0; i < N; i++) CHECK(y[i].units == 3);
    OK(iw_blas_asum(target, &sum));
    CHECK(sum == 0x3p-129);
}

int main(void) {
    CHECK(fesetround(FE_TOWARDZERO) == 0);
    flush_subnormals();
    volatile float smallest_normal = 0x1p-126f;
    CHECK(smallest_normal / 2 == 0);

    unsigned before = mode();
    iw_device *devices[2];
    int count = open_devices(devices);
    on_host_pointers(5);
    on_host_pointers(N);
    for (int i = 0; i < count; i++) on_arrays(devices[i]);
    GIVES(IW_ERROR_INVALID_ARGUMENT, "null", iw_saxpy(1, 1, NULL, NULL));
    CHECK(mode() == before);
    printf("the usual bits on %d devices, and the mode is still %#x\n", count, before);
}

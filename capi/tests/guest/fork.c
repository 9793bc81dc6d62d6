// In a forked child, CPU work completes and GPU calls fail, though the parent is busy as it forks.

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../check.h"

enum { N = 1 << 20, CHILDREN = 40, SECONDS = 20 };

static iw_device *devices[2];
static int has_gpu;
static iw_array *on_gpu;
static atomic_int stop;

static void compute(void) {
    float *x = malloc(N * sizeof(float)), *y = calloc(N, sizeof(float)), largest;
    for (int i = 0; i < N; i++) x[i] = i;
    OK(iw_saxpy(N, 2, x, y));
    for (int i = 0; i < N; i++) CHECK(y[i] == 2 * i);

    iw_array *array;
    iw_expr *expr;
    OK(iw_array_wrap(devices[0], IW_TYPE_F32, y, 1, (size_t[]){N}, NULL, 0, &array));
    OK(iw_expr_array(array, &expr));
    OK(iw_reduce(IW_REDUCTION_MAX, expr, IW_TYPE_F32, &largest));
    CHECK(largest == 2 * (N - 1));
    iw_expr_free(expr);
    iw_array_free(array);
    free(x);
    free(y);
}

static void *stay_busy(void *unused) {
    while (!stop) {
        compute();
        if (on_gpu) OK(iw_blas_scal(2, on_gpu));
    }
    return unused;
}

static void be_the_child(void) {
    alarm(SECONDS);
    compute();
    if (has_gpu) {
        iw_device *again;
        iw_array *array;
        GIVES(IW_ERROR_UNAVAILABLE, "forked", iw_device_cuda(0, &again));
        GIVES(IW_ERROR_UNAVAILABLE, "forked", iw_device_synchronize(devices[1]));
        GIVES(IW_ERROR_UNAVAILABLE, "forked", iw_array_zeros(devices[1], IW_TYPE_U8, 0, NULL, &array));
        if (on_gpu) GIVES(IW_ERROR_UNAVAILABLE, "forked", iw_blas_scal(2, on_gpu));
        iw_array_free(on_gpu);
        iw_device_free(devices[1]);
    }
    _exit(0);
}

int main(void) {
    has_gpu = open_devices(devices) == 2;
    // The mock driver would queue the busy thread's work without end.
    if (gpu_is_required()) OK(iw_array_zeros(devices[1], IW_TYPE_F32, 1, (size_t[]){N}, &on_gpu));

    // The first children are forked while the library's threads are still starting.
    pthread_t busy;
    CHECK(pthread_create(&busy, NULL, stay_busy, NULL) == 0);
    for (int i = 0; i < CHILDREN; i++) {
        pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0) be_the_child();
        usleep(300);
    }
    int status, finished = 0;
    while (wait(&status) > 0) {
        if (WIFSIGNALED(status)) fprintf(stderr, "a child died of signal %d\n", WTERMSIG(status));
        finished += status == 0;
    }
    stop = 1;
    CHECK(pthread_join(busy, NULL) == 0 && finished == CHILDREN);
    if (has_gpu) OK(iw_device_synchronize(devices[1]));
    printf("%d children computed%s\n", finished, has_gpu ? ", and were refused the GPU" : "");
}

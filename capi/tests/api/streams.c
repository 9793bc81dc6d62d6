// Streams, pinned memory, and the choice for host memory.

#include "support.h"

enum { N = 1 << 22, ROUNDS = 50 };

// Queues enough work that another stream, if it didn't wait, would read `array` too early.
static void count_slowly(const iw_array *array) {
    iw_expr *more = EXPR(iw_expr_binary, IW_BINARY_ADD, of(array), EXPR(iw_expr_number, IW_TYPE_I64, 1));
    for (int round = 0; round < ROUNDS; round++) OK(iw_expr_assign(more, array));
}

static int64_t lowest(const iw_array *array) {
    int64_t found;
    OK(iw_reduce(IW_REDUCTION_MIN, of(array), IW_TYPE_I64, &found));
    return found;
}

static void streams_are_ordered(void) {
    iw_device *side;
    void *own_stream, *side_stream;
    OK(iw_device_new_stream(device, &side));
    OK(iw_device_cuda_stream(device, &own_stream));
    OK(iw_device_cuda_stream(side, &side_stream));
    CHECK(on_gpu ? own_stream && side_stream && own_stream != side_stream : !own_stream && !side_stream);

    iw_array *owned = zeros(IW_TYPE_I64, SIZES(N));
    CHECK(lowest(owned) == 0);
    count_slowly(ARRAY(iw_array_on, owned, side));
    CHECK(lowest(owned) == ROUNDS);

    iw_array *foreign = ARRAY(iw_array_wrap, side, IW_TYPE_I64, data_of(owned), SIZES(N), NULL, 0);
    count_slowly(foreign);
    OK(iw_device_wait_for(device, side));
    CHECK(lowest(owned) == 2 * ROUNDS);
    iw_device_free(side);
}

// If each view kept the one before it, freeing the last would overflow the stack.
static void an_array_is_passed_on_without_end(void) {
    iw_array *array, *next;
    OK(iw_array_zeros(device, IW_TYPE_I64, SIZES(2), &array));
    for (int round = 0; round < 200000; round++) {
        OK(iw_array_on(array, device, &next));
        iw_array_free(array);
        array = next;
    }
    iw_device *side;
    OK(iw_device_new_stream(device, &side));
    OK(iw_array_on(array, side, &next));
    iw_array *part = ARRAY(iw_array_slice, next, 0, 1, 2, 1);
    iw_device_free(side);
    iw_array_free(next);
    iw_array_free(array);
    CHECK(lowest(part) == 0);
}

static void the_callers_stream_is_used(void) {
    iw_device *legacy = NULL;
    void *stream;
    GIVES(IW_ERROR_INVALID_ARGUMENT, "", iw_device_with_cuda_stream(device, (void *)2, &legacy));
    if (!on_gpu) return;
    OK(iw_device_with_cuda_stream(device, NULL, &legacy));
    OK(iw_device_cuda_stream(legacy, &stream));
    CHECK(stream == (void *)1);
    iw_array *array = ARRAY(iw_array_zeros, legacy, IW_TYPE_I64, SIZES(N));
    count_slowly(array);
    CHECK(lowest(array) == ROUNDS);
    iw_device_free(legacy);
}

static void pinned_memory_is_waited_for(void) {
    iw_array *array = zeros(IW_TYPE_I64, SIZES(N));
    iw_array *pinned = ARRAY(iw_array_pinned, device, IW_TYPE_I64, SIZES(N));
    count_slowly(array);
    OK(iw_array_copy(array, pinned));
    const int64_t *values = data_of(pinned);
    CHECK(values[0] == ROUNDS && values[N - 1] == ROUNDS);
}

static void host_memory_is_done_with_on_return(void) {
    iw_device *automatic;
    double values[] = {1, 2};
    OK(iw_device_auto(&automatic));
    OK(iw_blas_scal(3, ARRAY(iw_array_wrap, automatic, IW_TYPE_F64, values, SIZES(2), NULL, 0)));
    CHECK(values[0] == 3 && values[1] == 6);
    iw_device_free(automatic);
}

void test_streams(void) {
    streams_are_ordered();
    an_array_is_passed_on_without_end();
    the_callers_stream_is_used();
    pinned_memory_is_waited_for();
    host_memory_is_done_with_on_return();
}

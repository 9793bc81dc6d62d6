// Arrays, their views, and foreign pointers.

#include "support.h"

static void each_type_has_its_bits(void) {
    // The value 1 in each type, from IW_TYPE_BOOL on.
    const struct {
        size_t bytes;
        uint64_t one;
    } types[] = {{1, 1}, {1, 1}, {2, 1}, {4, 1}, {8, 1}, {1, 1}, {2, 1}, {4, 1}, {8, 1},
                 {2, 0x3c00}, {2, 0x3f80}, {4, 0x3f800000}, {8, 0x3ff0000000000000}};
    for (int type = IW_TYPE_BOOL; type <= IW_TYPE_F64; type++) {
        iw_array *array = vector(type, VALUES(1));
        int32_t found;
        uint64_t bits = 0;
        OK(iw_array_type(array, &found));
        OK(iw_array_read(array, &bits, types[type - IW_TYPE_BOOL].bytes));
        CHECK(found == type && bits == types[type - IW_TYPE_BOOL].one);
    }
}

static void views_share_memory(void) {
    iw_array *all = vector(IW_TYPE_I32, VALUES(0, 1, 2, 3, 4, 5));
    iw_array *matrix = reshaped(all, SIZES(2, 3));
    iw_array *turned = ARRAY(iw_array_permute, matrix, SIZES(1, 0));
    HOLDS(turned, 0, 3, 1, 4, 2, 5);
    HOLDS(ARRAY(iw_array_slice, all, 0, 1, 6, 2), 1, 3, 5);
    HOLDS(ARRAY(iw_array_slice, all, 0, 0, 5, -3), 4, 1);

    size_t rank;
    const size_t *shape;
    const ptrdiff_t *strides;
    OK(iw_array_rank(turned, &rank));
    OK(iw_array_shape(turned, &shape));
    OK(iw_array_strides(turned, &strides));
    CHECK(rank == 2 && shape[0] == 3 && shape[1] == 2 && strides[0] == 1 && strides[1] == 3);

    OK(iw_array_write(ARRAY(iw_array_index, matrix, 1, 2), (int32_t[]){-1, -2}, 8));
    HOLDS(all, 0, 1, -1, 3, 4, -2);
}

static void handles_are_freed_in_any_order(void) {
    iw_device *best;
    iw_array *array, *view;
    iw_expr *expr;
    OK(iw_device_best(&best));
    OK(iw_array_zeros(best, IW_TYPE_U8, SIZES(3), &array));
    iw_device_free(best);
    OK(iw_array_write(array, "abc", 3));
    OK(iw_array_slice(array, 0, 1, 3, 1, &view));
    iw_array_free(array);
    OK(iw_expr_array(view, &expr));
    iw_array_free(view);
    iw_expr *doubled = EXPR(iw_expr_binary, IW_BINARY_ADD, expr, expr);
    iw_expr_free(expr);
    OK(iw_device_trim(device));
    HOLDS(eval(doubled), 2 * 'b', 2 * 'c');
}

static void foreign_memory_is_not_copied(void) {
    iw_array *owner = vector(IW_TYPE_F32, VALUES(0, 1, 2, 3, 4, 5));
    float *data = data_of(owner);
    iw_array *wrapped =
        ARRAY(iw_array_wrap, device, IW_TYPE_F32, data + 5, SIZES(3), (ptrdiff_t[]){-2}, 0);
    CHECK(data_of(wrapped) == data + 5);
    OK(iw_blas_scal(10, wrapped));
    HOLDS(owner, 0, 10, 2, 30, 4, 50);

    iw_array *fixed = ARRAY(iw_array_wrap, device, IW_TYPE_F32, data, SIZES(2, 3), NULL, IW_READ_ONLY);
    iw_array *row = ARRAY(iw_array_index, fixed, 0, 1);
    uint32_t flags;
    OK(iw_array_flags(row, &flags));
    CHECK(flags == IW_READ_ONLY);
    HOLDS(row, 30, 4, 50);
}

static void copies_cross_devices(void) {
    int16_t values[] = {1, 2, 3};
    iw_array *host = ARRAY(iw_array_wrap, cpu, IW_TYPE_I16, values, SIZES(3), NULL, 0);
    iw_array *there = zeros(IW_TYPE_I16, SIZES(3));
    OK(iw_array_copy(host, there));
    OK(iw_array_copy(ARRAY(iw_array_slice, there, 0, 0, 3, -1), host));
    CHECK(values[0] == 3 && values[1] == 2 && values[2] == 1);

    iw_device *found;
    int32_t is_gpu;
    const char *name;
    OK(iw_array_device(there, &found));
    OK(iw_device_is_gpu(found, &is_gpu));
    OK(iw_device_name(found, &name));
    CHECK(is_gpu == on_gpu && strstr(name, on_gpu ? "cuda:0" : "cpu") == name);
    iw_device_free(found);
}

static void empty_and_scalar_arrays_work(void) {
    iw_array *empty = ARRAY(iw_array_wrap, device, IW_TYPE_F32, NULL, SIZES(0, 4), NULL, 0);
    OK(iw_blas_axpy(2, empty, empty));
    OK(iw_array_read(empty, NULL, 0));
    HOLDS(zeros(IW_TYPE_F16, 0, NULL), 0);
}

void test_arrays(void) {
    CHECK(iw_version() == IW_VERSION);
    each_type_has_its_bits();
    views_share_memory();
    handles_are_freed_in_any_order();
    foreign_memory_is_not_copied();
    copies_cross_devices();
    empty_and_scalar_arrays_work();
}

// DLPack, with tensors that are written out here by its specification.

#include "support.h"

enum { DL_CPU = 1, DL_CUDA = 2, DL_OPENCL = 4 };
enum { DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT = 4, DL_COMPLEX, DL_BOOL };
enum { DL_READ_ONLY = 1 };

typedef struct {
    void *data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} Description;

typedef struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *);
    uint64_t flags;
    Description is;
} Tensor;

typedef struct DLManagedTensor {
    Description is;
    void *context;
    void (*deleter)(struct DLManagedTensor *);
} LegacyTensor;

static int deletions;
static void count_deletion(Tensor *tensor) { deletions += tensor != NULL; }
static void count_legacy_deletion(LegacyTensor *tensor) { deletions += tensor != NULL; }

// The six floats of `memory`, as two rows.
static Tensor matrix_over(const iw_array *memory) {
    static int64_t shape[] = {2, 3};
    deletions = 0;
    Description is = {data_of(memory), on_gpu ? DL_CUDA : DL_CPU, 0, 2, DL_FLOAT, 32, 1, shape, NULL, 0};
    return (Tensor){1, 99, NULL, count_deletion, 0, is};
}

static void imports(void) {
    iw_array *memory = vector(IW_TYPE_F32, VALUES(0, 1, 2, 3, 4, 5)), *array, *row;
    Tensor tensor = matrix_over(memory);
    tensor.is.strides = (int64_t[]){1, -2};
    tensor.is.byte_offset = 4 * sizeof(float);
    OK(iw_dlpack_import(&tensor, device, &array));
    OK(iw_array_index(array, 0, 1, &row));
    iw_array_free(array);
    float found[3];
    OK(iw_array_read(row, found, sizeof found));
    CHECK(found[0] == 5 && found[1] == 3 && found[2] == 1);
    OK(iw_blas_scal(10, row));
    CHECK(deletions == 0);
    iw_array_free(row);
    CHECK(deletions == 1);
    HOLDS(memory, 0, 10, 2, 30, 4, 50);

    LegacyTensor legacy = {matrix_over(memory).is, NULL, count_legacy_deletion};
    OK(iw_dlpack_import_legacy(&legacy, NULL, &array));
    OK(iw_blas_scal(-1, array));
    iw_array_free(array);
    CHECK(deletions == 1);
    HOLDS(memory, 0, -10, -2, -30, -4, -50);

    tensor = matrix_over(memory);
    tensor.flags = DL_READ_ONLY;
    tensor.deleter = NULL;
    OK(iw_dlpack_import(&tensor, NULL, &array));
    GIVES(IW_ERROR_READ_ONLY, "read-only", iw_blas_scal(2, array));
    iw_array_free(array);
}

#define REFUSED(change, status, words)                                 \
    do {                                                               \
        Tensor tensor = matrix_over(memory);                           \
        tensor.change;                                                 \
        GIVES(status, words, iw_dlpack_import(&tensor, device, &array)); \
        CHECK(deletions == 1 && array == NULL);                        \
    } while (0)

static void a_refused_tensor_is_deleted(void) {
    iw_array *memory = zeros(IW_TYPE_F32, SIZES(6)), *array = NULL;
    REFUSED(major = 2, IW_ERROR_INVALID_ARGUMENT, "DLPack 2.99");
    REFUSED(is.code = DL_COMPLEX, IW_ERROR_TYPE, "code 5");
    REFUSED(is.lanes = 4, IW_ERROR_TYPE, "4 lanes");
    REFUSED(is.device_type = DL_OPENCL, IW_ERROR_INVALID_ARGUMENT, "type 4");
    REFUSED(is.ndim = -1, IW_ERROR_INVALID_ARGUMENT, "-1 axes");
    REFUSED(is.ndim = 9, IW_ERROR_TOO_LARGE, "9 axes");
    REFUSED(is.shape = NULL, IW_ERROR_INVALID_ARGUMENT, "shape is null");
    REFUSED(is.shape = ((int64_t[]){2, -3}), IW_ERROR_INVALID_ARGUMENT, "[2, -3]");
    REFUSED(is.strides = ((int64_t[]){INT64_MAX, 1}), IW_ERROR_TOO_LARGE, "address space");
    REFUSED(is.data = NULL, IW_ERROR_INVALID_ARGUMENT, "null");
    REFUSED(is.byte_offset = 2, IW_ERROR_INVALID_ARGUMENT, "not aligned");
    REFUSED(is.byte_offset = UINT64_MAX, IW_ERROR_TOO_LARGE, "byte offset");
    if (on_gpu) REFUSED(is.device_type = DL_CPU, IW_ERROR_DEVICE_MISMATCH, "cuda:0");

    Tensor tensor = matrix_over(memory);
    GIVES(IW_ERROR_INVALID_ARGUMENT, "`out` is null", iw_dlpack_import(&tensor, NULL, NULL));
    CHECK(deletions == 1);
}

static void an_export_outlives_its_array(ptrdiff_t stream) {
    iw_array *array, *view;
    Tensor *tensor;
    OK(iw_array_zeros(device, IW_TYPE_I16, SIZES(2, 3), &array));
    OK(iw_array_write(array, (int16_t[]){0, 1, 2, 3, 4, 5}, 12));
    OK(iw_array_slice(array, 1, 0, 3, -2, &view));
    OK(iw_dlpack_export(view, stream, &tensor));
    Description is = tensor->is;
    CHECK(tensor->major == 1 && tensor->flags == 0 && is.device_id == 0 && is.ndim == 2);
    CHECK(is.device_type == (on_gpu ? DL_CUDA : DL_CPU));
    CHECK((char *)is.data + is.byte_offset == (char *)data_of(array) + 4);
    CHECK(is.shape[0] == 2 && is.shape[1] == 2 && is.strides[0] == 3 && is.strides[1] == -2);
    iw_array_free(array);
    iw_array_free(view);
    HOLDS(ARRAY(iw_dlpack_import, tensor, NULL), 2, 0, 5, 3);
}

static void types_and_flags_are_exported(void) {
    // From IW_TYPE_BOOL on.
    const uint8_t types[][2] = {
        {DL_BOOL, 8}, {DL_UINT, 8}, {DL_UINT, 16},  {DL_UINT, 32},   {DL_UINT, 64},  {DL_INT, 8},   {DL_INT, 16},
        {DL_INT, 32}, {DL_INT, 64}, {DL_FLOAT, 16}, {DL_BFLOAT, 16}, {DL_FLOAT, 32}, {DL_FLOAT, 64},
    };
    LegacyTensor *legacy;
    for (int type = IW_TYPE_BOOL; type <= IW_TYPE_F64; type++) {
        const uint8_t *wanted = types[type - IW_TYPE_BOOL];
        int32_t found;
        OK(iw_dlpack_export_legacy(zeros(type, 0, NULL), -1, &legacy));
        CHECK(legacy->is.code == wanted[0] && legacy->is.bits == wanted[1] && legacy->is.lanes == 1);
        OK(iw_array_type(ARRAY(iw_dlpack_import_legacy, legacy, NULL), &found));
        CHECK(found == type);
    }

    Tensor *tensor;
    iw_array *empty = ARRAY(iw_array_wrap, device, IW_TYPE_U8, NULL, SIZES(0), NULL, IW_READ_ONLY);
    GIVES(IW_ERROR_READ_ONLY, "before 1.0", iw_dlpack_export_legacy(empty, -1, &legacy));
    GIVES(IW_ERROR_INVALID_ARGUMENT, "-2", iw_dlpack_export(empty, -2, &tensor));
    OK(iw_dlpack_export(empty, 0, &tensor));
    CHECK(tensor->flags == DL_READ_ONLY && tensor->is.data == NULL);
    tensor->deleter(tensor);
}

void test_dlpack(void) {
    imports();
    a_refused_tensor_is_deleted();
    for (ptrdiff_t stream = -1; stream <= 2; stream++) an_export_outlives_its_array(stream);
    types_and_flags_are_exported();
}

// A plugin stays loaded once something of it outlives a call, even if it has no threads.
//
//   pin PLUGIN tensor|driver

#include <dlfcn.h>

#include "../check.h"

// Its first fields.
struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *);
};

static struct DLManagedTensorVersioned *export_a_tensor(void *library) {
    iw_device *cpu;
    iw_array *array;
    struct DLManagedTensorVersioned *tensor;
    CHECK(CALL(iw_device_cpu, &cpu) == IW_OK);
    CHECK(CALL(iw_array_zeros, cpu, IW_TYPE_F32, 0, NULL, &array) == IW_OK);
    CHECK(CALL(iw_dlpack_export, array, -1, &tensor) == IW_OK);
    CALL(iw_array_free, array);
    CALL(iw_device_free, cpu);
    return tensor;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    void *library = dlopen(argv[1], RTLD_NOW);
    CHECK(library && dlclose(library) == 0 && !dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));

    CHECK((library = dlopen(argv[1], RTLD_NOW)));
    struct DLManagedTensorVersioned *tensor = NULL;
    if (strcmp(argv[2], "tensor") == 0) {
        tensor = export_a_tensor(library);
    } else {
        iw_device *gpu;
        CHECK(CALL(iw_device_cuda, 0, &gpu) == IW_OK);
        CALL(iw_device_free, gpu);
    }
    CHECK(dlclose(library) == 0);
    if (tensor) tensor->deleter(tensor);
    CHECK(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
    printf("the plugin stays loaded for its %s\n", argv[2]);
}

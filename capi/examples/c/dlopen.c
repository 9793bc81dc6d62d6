// Opens the library at run time, with no header: saxpy_dlopen PREFIX/lib/libironwarp_capi.so

#include <dlfcn.h>

#include "problem.h"

int main(int argc, char **argv) {
    void *library = dlopen(argc > 1 ? argv[1] : "libironwarp_capi.so", RTLD_NOW);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    int (*saxpy)(size_t, float, const float *, float *) = dlsym(library, "iw_saxpy");
    const char *(*last_error)(void) = dlsym(library, "iw_last_error");
    if (!saxpy || !last_error) {
        fprintf(stderr, "that library is not ironwarp\n");
        return 1;
    }

    set_up();
    if (saxpy(N, A, x, y) != 0) {
        fprintf(stderr, "%s\n", last_error());
        return 1;
    }
    dlclose(library);
    return verify("dlopen");
}

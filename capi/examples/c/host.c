// A program that knows nothing of ironwarp, and loads plugins side by side: plugin_host PLUGIN...

#include <dlfcn.h>

#include "problem.h"

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: plugin_host PLUGIN...\n");
        return 2;
    }
    void *plugins[argc];
    for (int i = 1; i < argc; i++) {
        plugins[i] = dlopen(argv[i], RTLD_NOW | RTLD_GLOBAL);
        if (!plugins[i]) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
    }
    for (int i = 1; i < argc; i++) {
        int (*saxpy)(size_t, float, const float *, float *) = dlsym(plugins[i], "plugin_saxpy");
        set_up();
        if (!saxpy || saxpy(N, A, x, y) != 0 || verify(argv[i]) != 0) {
            fprintf(stderr, "%s failed\n", argv[i]);
            return 1;
        }
        dlclose(plugins[i]);
    }
    return 0;
}

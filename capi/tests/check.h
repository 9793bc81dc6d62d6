// Assertions, and the choice of devices, for the tests that are written in C.

#ifndef CHECK_H
#define CHECK_H

#include <ironwarp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(list) (sizeof(list) / sizeof *(list))

#define CHECK(condition)                                                            \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
            exit(1);                                                                \
        }                                                                           \
    } while (0)

// The call gives this status, and a message with these words in it.
#define GIVES(status, words, call) gives(status, words, call, __FILE__, __LINE__)
#define OK(call) GIVES(IW_OK, "", call)

// Calls a function of the `library` that dlopen gave.
#define CALL(name, ...) ((__typeof__(name) *)dlsym(library, #name))(__VA_ARGS__)

static inline void gives(int wanted, const char *words, int status, const char *file, int line) {
    if (status != wanted || !strstr(iw_last_error(), words)) {
        fprintf(stderr, "%s:%d: wanted %d \"%s\", but got %d \"%s\"\n", file, line, wanted, words,
                status, status ? iw_last_error() : "");
        exit(1);
    }
}

static inline int gpu_is_required(void) {
    const char *value = getenv("IRONWARP_REQUIRE_GPU");
    return value && strcmp(value, "1") == 0;
}

// The CPU, and the first GPU if there is one. Gives their number.
static inline int open_devices(iw_device *devices[2]) {
    OK(iw_device_cpu(&devices[0]));
    int status = iw_device_cuda(0, &devices[1]);
    GIVES(status && !gpu_is_required() ? IW_ERROR_UNAVAILABLE : IW_OK, "", status);
    return status == IW_OK ? 2 : 1;
}

#endif

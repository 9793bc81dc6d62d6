// The SAXPY that the examples solve. Every value is exact in a float.

#include <stdio.h>

enum { N = 999999 };
static const float A = 1.5f;
static float x[N], y[N];

static void set_up(void) {
    for (int i = 0; i < N; i++) {
        x[i] = (float)i;
        y[i] = (float)(i % 7);
    }
}

// Gives 0 if y holds the answer.
static int verify(const char *who) {
    for (int i = 0; i < N; i++) {
        if (y[i] != A * i + i % 7) {
            fprintf(stderr, "%s: y[%d] is %g\n", who, i, y[i]);
            return 1;
        }
    }
    printf("SAXPY is right: %s\n", who);
    return 0;
}

// The simplest use: host pointers in, host pointers out.

#include <ironwarp.h>

#include "problem.h"

int main(void) {
    set_up();
    if (iw_saxpy(N, A, x, y) != IW_OK) {
        fprintf(stderr, "%s\n", iw_last_error());
        return 1;
    }
    return verify("linked");
}

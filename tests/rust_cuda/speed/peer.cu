// The kernels of the same names in ../kernels, in CUDA C.

extern "C" __global__ void saxpy(float a, const float *x, size_t len, float *y) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) y[i] += a * x[i];
}

constexpr int TILE = 16;

template <bool CHECKS> __device__ size_t within(size_t i, size_t len) {
    if (CHECKS && i >= len) __trap();
    return i;
}

template <bool CHECKS>
__device__ void product(const float *a, size_t a_len, const float *b, size_t b_len, float *c, size_t n) {
    __shared__ float A[TILE][TILE], B[TILE][TILE];
    size_t x = threadIdx.x, y = threadIdx.y;
    size_t row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (size_t start = 0; start < n; start += TILE) {
        float of_a = row < n && start + x < n ? a[within<CHECKS>(row * n + start + x, a_len)] : 0;
        A[within<CHECKS>(y, TILE)][within<CHECKS>(x, TILE)] = of_a;
        B[y][x] = start + y < n && column < n ? b[within<CHECKS>((start + y) * n + column, b_len)] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += A[y][k] * B[k][x];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

extern "C" __global__ void tiled_product(const float *a, size_t a_len, const float *b, size_t b_len, float *c, size_t n) {
    product<false>(a, a_len, b, b_len, c, n);
}

extern "C" __global__ void checked_product(const float *a, size_t a_len, const float *b, size_t b_len, float *c, size_t n) {
    product<true>(a, a_len, b, b_len, c, n);
}

// ironwarp: array and image math on NVIDIA GPUs and the CPU, with the same bits on both.
//
// Generated: `IRONWARP_REGENERATE=1 cargo test --package ironwarp-capi` rewrites this file.
//
// - A call gives IW_OK or an iw_error, and iw_last_error() then has the cause. Arguments are checked
//   before anything is written, so a refused call leaves `out` and all arrays as they were.
//   Only the indices of iw_expr_gather and iw_expr_gather_along are checked later.
// - A null pointer is an error, unless it is for a list of no values or is said to mean something.
//   Any other pointer must be valid: to a live handle, or to as many values as are stated.
// - Free each handle that comes through `out` once, in any order. Freeing null does nothing.
// - A handle never changes, so any threads may use it at once. `const` is about the handle, not the
//   elements. While a call writes elements, no other thread may use them.
// - On a GPU, a call queues its work and returns. Calls that give values to the host wait.
// - That work goes to the stream of the array that it writes, or else to that of its first input.
//   Our own arrays are ordered across streams. Wrapped and imported ones are not: if one is used on
//   another stream than its device's, call iw_device_wait_for before, and the other way round after.
// - Constants are passed as int32_t. No enum has the value 0.

#ifndef IRONWARP_H
#define IRONWARP_H

#include <stddef.h>
#include <stdint.h>

// Declared by dlpack.h, which only the code that looks inside a tensor needs.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

// As an `axis_count`, stands for every axis. `axes` is then not read.
#define IW_ALL_AXES SIZE_MAX

// The version of this header: 10000 * major + 100 * minor + patch.
#define IW_VERSION 101

// A flag of an array: its elements may not be written.
#define IW_READ_ONLY 1

// The class of a failure. iw_last_error() gives its cause.
typedef enum {
    // A null or misaligned pointer, an unknown constant, or another value that makes no sense.
    IW_ERROR_INVALID_ARGUMENT = 1,
    // Shapes or sizes that don't fit together.
    IW_ERROR_SHAPE = 2,
    // An axis, index, range or region outside the array.
    IW_ERROR_OUT_OF_BOUNDS = 3,
    // A size that overflows, or is past a documented limit.
    IW_ERROR_TOO_LARGE = 4,
    // Element types that differ, or that the operation doesn't take.
    IW_ERROR_TYPE = 5,
    // An output that shares memory with an input.
    IW_ERROR_OVERLAP = 6,
    // An output that may not be written.
    IW_ERROR_READ_ONLY = 7,
    // Operands on different processors.
    IW_ERROR_DEVICE_MISMATCH = 8,
    // The host or the GPU has no memory left.
    IW_ERROR_OUT_OF_MEMORY = 9,
    // The GPU can't be used: there is none, or no driver, or this is a forked child.
    IW_ERROR_UNAVAILABLE = 10,
    // The CUDA driver reported a failure.
    IW_ERROR_DRIVER = 11,
    // A defect in the library. The call's outputs may be partly written.
    IW_ERROR_INTERNAL = 12,
    // A matrix that is singular, not positive definite or not finite, or an iteration that did not converge.
    IW_ERROR_NUMERICAL = 13,
} iw_error;

// An element type. A bool is one byte, 0 or 1. A complex number is its real and then its imaginary
// part, as in C. It has no order, and so no minimum, maximum or sort.
typedef enum {
    IW_TYPE_BOOL = 1,
    IW_TYPE_U8 = 2,
    IW_TYPE_U16 = 3,
    IW_TYPE_U32 = 4,
    IW_TYPE_U64 = 5,
    IW_TYPE_I8 = 6,
    IW_TYPE_I16 = 7,
    IW_TYPE_I32 = 8,
    IW_TYPE_I64 = 9,
    IW_TYPE_F16 = 10,
    IW_TYPE_BF16 = 11,
    IW_TYPE_F32 = 12,
    IW_TYPE_F64 = 13,
    IW_TYPE_COMPLEX_F32 = 14,
    IW_TYPE_COMPLEX_F64 = 15,
} iw_type;

// An operation on one operand. The first four take any number, and those after NOT take floats.
//
// Complex numbers have NEG, SQUARE, RECIP, SQRT, IS_NAN, IS_FINITE, EXP and LOG, and the trigonometric
// and hyperbolic functions with their inverses.
typedef enum {
    IW_UNARY_NEG = 1,
    IW_UNARY_ABS = 2,
    IW_UNARY_SIGNUM = 3,
    IW_UNARY_SQUARE = 4,
    // Of an integer or a bool.
    IW_UNARY_NOT = 5,
    IW_UNARY_RECIP = 6,
    IW_UNARY_SQRT = 7,
    IW_UNARY_CBRT = 8,
    IW_UNARY_FLOOR = 9,
    IW_UNARY_CEIL = 10,
    IW_UNARY_TRUNC = 11,
    // Halves go away from zero.
    IW_UNARY_ROUND = 12,
    IW_UNARY_ROUND_TIES_EVEN = 13,
    // Gives bool.
    IW_UNARY_IS_NAN = 14,
    // Gives bool.
    IW_UNARY_IS_FINITE = 15,
    IW_UNARY_EXP = 16,
    IW_UNARY_EXP2 = 17,
    IW_UNARY_EXPM1 = 18,
    IW_UNARY_LOG = 19,
    IW_UNARY_LOG2 = 20,
    IW_UNARY_LOG10 = 21,
    IW_UNARY_LOG1P = 22,
    IW_UNARY_SIN = 23,
    IW_UNARY_COS = 24,
    IW_UNARY_TAN = 25,
    IW_UNARY_ASIN = 26,
    IW_UNARY_ACOS = 27,
    IW_UNARY_ATAN = 28,
    IW_UNARY_SINH = 29,
    IW_UNARY_COSH = 30,
    IW_UNARY_TANH = 31,
    IW_UNARY_ERF = 32,
    IW_UNARY_SIGMOID = 33,
    IW_UNARY_ASINH = 34,
    IW_UNARY_ACOSH = 35,
    IW_UNARY_ATANH = 36,
    // Gives bool.
    IW_UNARY_IS_INFINITE = 37,
    // Gives bool. A NaN counts as positive.
    IW_UNARY_IS_SIGN_NEGATIVE = 38,
    IW_UNARY_NEXT_UP = 39,
    IW_UNARY_NEXT_DOWN = 40,
    // Of complex numbers alone, down to ARG. All after this one give their parts' type.
    IW_UNARY_CONJ = 41,
    IW_UNARY_RE = 42,
    IW_UNARY_IM = 43,
    IW_UNARY_NORM = 44,
    IW_UNARY_NORM_SQR = 45,
    IW_UNARY_ARG = 46,
} iw_unary;

// An operation on two operands of one type.
//
// Complex numbers have EQ, NE and POWI, and also ADD, SUB, MUL, DIV and POW, where b may be of their
// parts' type.
typedef enum {
    // Numbers, down to REM. Integers wrap, and dividing one by 0 gives 0.
    IW_BINARY_ADD = 1,
    IW_BINARY_SUB = 2,
    IW_BINARY_MUL = 3,
    IW_BINARY_DIV = 4,
    IW_BINARY_REM = 5,
    // Any type, down to GE. NaN wins, and -0 is below +0.
    IW_BINARY_MINIMUM = 6,
    IW_BINARY_MAXIMUM = 7,
    // The comparisons give bool.
    IW_BINARY_EQ = 8,
    IW_BINARY_NE = 9,
    IW_BINARY_LT = 10,
    IW_BINARY_LE = 11,
    IW_BINARY_GT = 12,
    IW_BINARY_GE = 13,
    // Integers and bool, down to XOR.
    IW_BINARY_AND = 14,
    IW_BINARY_OR = 15,
    IW_BINARY_XOR = 16,
    // Integers, down to SATURATING_MUL.
    IW_BINARY_SHL = 17,
    IW_BINARY_SHR = 18,
    IW_BINARY_SATURATING_ADD = 19,
    IW_BINARY_SATURATING_SUB = 20,
    IW_BINARY_SATURATING_MUL = 21,
    // Floats, down to LOG_ADD_EXP.
    IW_BINARY_POW = 22,
    // The exponent is an i32.
    IW_BINARY_POWI = 23,
    IW_BINARY_ATAN2 = 24,
    IW_BINARY_HYPOT = 25,
    IW_BINARY_COPYSIGN = 26,
    IW_BINARY_LOG_ADD_EXP = 27,
    // Numbers, as is REM_FLOOR. It rounds down, as NumPy's // does.
    IW_BINARY_DIV_FLOOR = 28,
    IW_BINARY_REM_FLOOR = 29,
    // The complex number with these parts, which are f32 or f64.
    IW_BINARY_COMPLEX = 30,
    // The one with this norm and this angle.
    IW_BINARY_FROM_POLAR = 31,
} iw_binary;

// An operation on three operands.
typedef enum {
    // b where the bool a is set, and otherwise c.
    IW_TERNARY_SELECT = 1,
    // a * b + c, rounded once.
    IW_TERNARY_MUL_ADD = 2,
    // a, kept between b and c.
    IW_TERNARY_CLAMP = 3,
} iw_ternary;

// A way to change the element type.
typedef enum {
    // On the way to an integer, floats truncate and clamp, NaN gives 0, and integers wrap.
    IW_CAST_PLAIN = 1,
    // On the way to an integer, values round half to even and clamp, and NaN gives 0.
    IW_CAST_SATURATING = 2,
} iw_cast;

// How random numbers are spread.
typedef enum {
    // From 0 up to, but not including, 1.
    IW_DISTRIBUTION_UNIFORM = 1,
    // With mean 0 and variance 1.
    IW_DISTRIBUTION_NORMAL = 2,
} iw_distribution;

// A way to combine elements. The result is of their type, unless another is given here.
typedef enum {
    // Signed integers give i64. Unsigned ones and bool give u64.
    IW_REDUCTION_SUM = 1,
    // Of numbers. It widens as SUM does.
    IW_REDUCTION_PRODUCT = 2,
    // NaN wins. For this and the next three, no elements are an error.
    IW_REDUCTION_MIN = 3,
    IW_REDUCTION_MAX = 4,
    // The first such position, in row-major order, as a u64.
    IW_REDUCTION_ARGMIN = 5,
    IW_REDUCTION_ARGMAX = 6,
    // Of floats, down to SAMPLE_STD. MEAN also takes complex numbers, as SUM does.
    IW_REDUCTION_MEAN = 7,
    IW_REDUCTION_VAR = 8,
    // With one less than the count as divisor.
    IW_REDUCTION_SAMPLE_VAR = 9,
    IW_REDUCTION_STD = 10,
    IW_REDUCTION_SAMPLE_STD = 11,
    // Of bool.
    IW_REDUCTION_ANY = 12,
    // Of bool.
    IW_REDUCTION_ALL = 13,
} iw_reduction;

// What a sample becomes, by whether it is above the level.
typedef enum {
    // The value if above, and otherwise 0.
    IW_THRESHOLD_BINARY = 1,
    // 0 if above, and otherwise the value.
    IW_THRESHOLD_BINARY_INVERTED = 2,
    // The level if above, and otherwise itself.
    IW_THRESHOLD_TRUNCATE = 3,
    // Itself if above, and otherwise 0.
    IW_THRESHOLD_TO_ZERO = 4,
    // 0 if above, and otherwise itself.
    IW_THRESHOLD_TO_ZERO_INVERTED = 5,
} iw_threshold;

// The weights of red, green and blue in luma.
typedef enum {
    IW_STANDARD_BT601 = 1,
    IW_STANDARD_BT709 = 2,
} iw_standard;

// The values that YUV samples take.
typedef enum {
    // Luma from 16 to 235, and chroma from 16 to 240.
    IW_RANGE_LIMITED = 1,
    // 0 to 255.
    IW_RANGE_FULL = 2,
} iw_range;

// A flip or a turn.
typedef enum {
    // Left and right change places.
    IW_ORIENTATION_FLIP_HORIZONTAL = 1,
    // Top and bottom change places.
    IW_ORIENTATION_FLIP_VERTICAL = 2,
    // A quarter turn, so the target's width is the source's height.
    IW_ORIENTATION_CLOCKWISE = 3,
    // Both flips.
    IW_ORIENTATION_HALF_TURN = 4,
    // A quarter turn the other way.
    IW_ORIENTATION_COUNTERCLOCKWISE = 5,
} iw_orientation;

// How a value between pixels is found. Pixel centres are aligned. In a resize, all but the first two widen when
// they shrink an image: they are Pillow's BILINEAR, BICUBIC and LANCZOS, and OpenCV's INTER_AREA.
typedef enum {
    IW_INTERPOLATION_NEAREST = 1,
    IW_INTERPOLATION_BILINEAR = 2,
    IW_INTERPOLATION_TRIANGLE = 3,
    IW_INTERPOLATION_CATMULL_ROM = 4,
    IW_INTERPOLATION_LANCZOS3 = 5,
    IW_INTERPOLATION_AREA = 6,
} iw_interpolation;

// What a filter or a warp finds beyond the edge of `a b c`.
typedef enum {
    // The call's `border_value`.
    IW_BORDER_CONSTANT = 1,
    // `a a a`.
    IW_BORDER_REPLICATE = 2,
    // `c b a`.
    IW_BORDER_REFLECT = 3,
    // `c b`.
    IW_BORDER_REFLECT101 = 4,
} iw_border;

// The direction of a sort. In both, equal elements keep their order, and all keep their bits.
typedef enum {
    // -0 equals +0, and every NaN is above infinity.
    IW_ORDER_ASCENDING = 1,
    // From the highest element down, so NaN comes first.
    IW_ORDER_DESCENDING = 2,
} iw_order;

// Which place a search gives for a value that equals some elements.
typedef enum {
    // That of the first of them.
    IW_SIDE_LEFT = 1,
    // The one after the last.
    IW_SIDE_RIGHT = 2,
} iw_side;

// What a scatter does with an element and the values that are sent to it.
typedef enum {
    // The last value wins.
    IW_SCATTER_RULE_REPLACE = 1,
    // Of numbers. A sum of floats is rounded once, and has the same bits in any order. Integers wrap.
    IW_SCATTER_RULE_ADD = 2,
    // As IW_BINARY_MINIMUM.
    IW_SCATTER_RULE_MIN = 3,
    // As IW_BINARY_MAXIMUM.
    IW_SCATTER_RULE_MAX = 4,
} iw_scatter_rule;

// Something that is done along some axes, with the meaning and the scaling that it has in NumPy.
typedef enum {
    // Of f32, f64 or complex numbers, as is IFFT.
    IW_TRANSFORM_FFT = 1,
    // The inverse, which is divided by the number of points.
    IW_TRANSFORM_IFFT = 2,
    // Of f32 or f64. Of the n points of the last listed axis, n / 2 + 1 frequencies are left.
    IW_TRANSFORM_RFFT = 3,
    // Of any type. It moves frequency 0 to the middle.
    IW_TRANSFORM_FFT_SHIFT = 4,
    // It moves that back.
    IW_TRANSFORM_IFFT_SHIFT = 5,
} iw_transform;

// How much of a convolution of n points with m or fewer is kept.
typedef enum {
    // All n + m - 1 points.
    IW_CONVOLUTION_FULL = 1,
    // The n in the middle.
    IW_CONVOLUTION_SAME = 2,
    // The n - m + 1 at which the two overlap wholly.
    IW_CONVOLUTION_VALID = 3,
} iw_convolution;

// The part of a matrix that iw_linalg_solve_triangular reads.
typedef enum {
    // The diagonal, and what is below it.
    IW_TRIANGLE_LOWER = 1,
    // The diagonal, and what is above it.
    IW_TRIANGLE_UPPER = 2,
    // What is below the diagonal, which counts as ones.
    IW_TRIANGLE_UNIT_LOWER = 3,
    // What is above the diagonal, which counts as ones.
    IW_TRIANGLE_UNIT_UPPER = 4,
} iw_triangle;

// Which sample of a window to keep.
typedef enum {
    // The lowest. NaN wins.
    IW_RANK_FILTER_EROSION = 1,
    // The middle one, of a window with odd sides. NaN counts as the highest.
    IW_RANK_FILTER_MEDIAN = 2,
    // The highest. NaN wins.
    IW_RANK_FILTER_DILATION = 3,
} iw_rank_filter;

// Elements of one type on one device, with up to 8 axes of any strides.
//
// Views, expressions and exported tensors share its memory, which is freed with the last of them.
typedef struct iw_array iw_array;

// The CPU, or a GPU together with the stream that its work goes to.
typedef struct iw_device iw_device;

// A formula over arrays, which computes nothing until it is evaluated.
//
// It keeps its operands alive, so they may be freed first. Each evaluation reads the arrays anew.
typedef struct iw_expr iw_expr;

// IW_OK or an iw_error. Later versions may add errors.
typedef int32_t iw_status;

// The status of a call that succeeded.
#define IW_OK 0

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, counted as IW_VERSION is. It has all that any earlier one had.
uint32_t iw_version(void);

// The array's iw_type.
iw_status iw_array_type(const iw_array *array, int32_t *out);

// The number of axes.
iw_status iw_array_rank(const iw_array *array, size_t *out);

// The extent of each axis. The list lasts as long as the handle.
iw_status iw_array_shape(const iw_array *array, const size_t **out);

// The distance between neighbours along each axis, in elements. It is unspecified for an axis of
// extent 1, and for every axis of an empty array. The list lasts as long as the handle.
iw_status iw_array_strides(const iw_array *array, const ptrdiff_t **out);

// The array's flags, such as IW_READ_ONLY.
iw_status iw_array_flags(const iw_array *array, uint32_t *out);

// The address of the first element, in the memory of the array's device.
iw_status iw_array_data(const iw_array *array, void **out);

// A new handle to the array's device.
iw_status iw_array_device(const iw_array *array, iw_device **out);

// Copies `source` to `target`. They have one shape and type, and may be on different devices.
iw_status iw_array_copy(const iw_array *source, const iw_array *target);

// Sets the elements from `values` on the host, in row-major order. `bytes` is their exact size.
iw_status iw_array_write(const iw_array *array, const void *values, size_t bytes);

// Copies the elements to `values` on the host, in row-major order, and waits for them. `bytes` is
// their exact size.
iw_status iw_array_read(const iw_array *array, void *values, size_t bytes);

// A new row-major array of zeros. `element_type` is an iw_type.
iw_status iw_array_zeros(const iw_device *device,
                         int32_t element_type,
                         size_t rank,
                         const size_t *shape,
                         iw_array **out);

// As iw_array_zeros, in page-locked host memory. Copies between it and `device` are queued, and
// overlap other work; iw_array_data waits for them.
iw_status iw_array_pinned(const iw_device *device,
                          int32_t element_type,
                          size_t rank,
                          const size_t *shape,
                          iw_array **out);

// An array over your memory on `device`, with no copy. It never frees that memory.
//
// `strides` count elements, and may be negative or zero; null means row-major. `flags` is 0 or
// IW_READ_ONLY. On a GPU, the driver is asked whether the array lies in one of its allocations.
// The memory must last while the array is used, and until the work queued on it has run. Order
// your own work on it with ours through the device's stream.
iw_status iw_array_wrap(const iw_device *device,
                        int32_t element_type,
                        const void *data,
                        size_t rank,
                        const size_t *shape,
                        const ptrdiff_t *strides,
                        uint32_t flags,
                        iw_array **out);

// Frees the handle, and the memory if nothing else shares it. Queued work on our own memory still
// completes.
void iw_array_free(iw_array *array);

// A view of every `step`-th element from `start` up to `end` along `axis`. A negative step goes
// backwards from `end - 1`.
iw_status iw_array_slice(const iw_array *array,
                         size_t axis,
                         size_t start,
                         size_t end,
                         ptrdiff_t step,
                         iw_array **out);

// A view of the elements at `index` along `axis`, without that axis.
iw_status iw_array_index(const iw_array *array, size_t axis, size_t index, iw_array **out);

// A view whose axis `i` is axis `order[i]` of `array`.
iw_status iw_array_permute(const iw_array *array, size_t rank, const size_t *order, iw_array **out);

// A view of the same elements under another shape. It is an error if that would need a copy.
iw_status iw_array_reshape(const iw_array *array, size_t rank, const size_t *shape, iw_array **out);

// A view whose work goes to `device`: another stream of the same processor.
iw_status iw_array_on(const iw_array *array, const iw_device *device, iw_array **out);

// y = a * x + y over `n` floats in host memory, rounded once. It is done on return.
//
// It runs on the CPU or through a GPU, as iw_device_auto decides, with the same bits. x and y must
// not overlap. If `a` is 0, y is left alone.
int iw_saxpy(size_t n, float a, const float *x, float *y);

// As iw_saxpy, for doubles.
int iw_daxpy(size_t n, double a, const double *x, double *y);

// y = a * x + y, rounded once. If `a` is 0, y is left alone.
//
// The iw_blas functions take float arrays of one shape and type, with any strides, and round their
// scalars to that type. An output overlaps no other operand. To copy, use iw_array_copy.
iw_status iw_blas_axpy(double a, const iw_array *x, const iw_array *y);

// y = a * x + b * y. An operand whose factor is 0 is not read.
iw_status iw_blas_axpby(double a, const iw_array *x, double b, const iw_array *y);

// x = a * x.
iw_status iw_blas_scal(double a, const iw_array *x);

// Exchanges the elements of x and y, of any type.
iw_status iw_blas_swap(const iw_array *x, const iw_array *y);

// (x, y) = (c * x + s * y, c * y - s * x).
iw_status iw_blas_rot(const iw_array *x, const iw_array *y, double c, double s);

// The sum of x * y, rounded to their type. It waits for the result, as the next three do.
iw_status iw_blas_dot(const iw_array *x, const iw_array *y, double *out);

// The Euclidean norm, with no overflow or underflow on the way.
iw_status iw_blas_nrm2(const iw_array *x, double *out);

// The sum of the absolute values.
iw_status iw_blas_asum(const iw_array *x, double *out);

// The position, from 0, of the first largest absolute value or the first NaN. -1 if x is empty.
iw_status iw_blas_iamax(const iw_array *x, ptrdiff_t *out);

// y = alpha * a x + beta * y, for shapes `[m, n]`, `[n]` and `[m]`. If `beta` is 0, y is not read.
iw_status iw_blas_gemv(double alpha,
                       const iw_array *a,
                       const iw_array *x,
                       double beta,
                       const iw_array *y);

// c = alpha * a b + beta * c, for shapes `[m, k]`, `[k, n]` and `[m, n]`. If `beta` is 0, c is not
// read. For a transposed factor, pass a view from iw_array_permute.
iw_status iw_blas_gemm(double alpha,
                       const iw_array *a,
                       const iw_array *b,
                       double beta,
                       const iw_array *c);

// The message of this thread's latest failure, in UTF-8, or "" if there was none. Never null.
//
// The thread's next failure overwrites it. A call that succeeds leaves it alone.
const char *iw_last_error(void);

// The CPU. It never opens the driver.
iw_status iw_device_cpu(iw_device **out);

// The GPU with this ordinal, or IW_ERROR_UNAVAILABLE and the reason.
iw_status iw_device_cuda(size_t ordinal, iw_device **out);

// The first usable GPU, or else the CPU, whose name then gives the reason. The environment
// variable IRONWARP_DEVICE (`cpu`, `cuda` or `cuda:N`) steers it.
iw_status iw_device_best(iw_device **out);

// Host memory, whose work goes to the CPU or through a GPU, whichever should be faster.
iw_status iw_device_auto(iw_device **out);

// The same processor, with a new non-blocking stream.
iw_status iw_device_new_stream(const iw_device *device, iw_device **out);

// The same GPU, with its work on your CUstream or cudaStream_t of the primary context.
//
// Null is the legacy default stream; the per-thread one is refused. The stream must outlive the
// new device, and every array, expression and exported tensor that was made on it.
iw_status iw_device_with_cuda_stream(const iw_device *device, void *stream, iw_device **out);

// The CUstream that a GPU's work goes to, and so the `stream` for a DLPack producer. Null for
// host memory, and never for a GPU.
iw_status iw_device_cuda_stream(const iw_device *device, void **out);

// 1 if the device's arrays are in a GPU's memory, and otherwise 0.
iw_status iw_device_is_gpu(const iw_device *device, int32_t *out);

// A description for people, which lasts as long as the handle.
iw_status iw_device_name(const iw_device *device, const char **out);

// Waits for the work that was queued on the device.
iw_status iw_device_synchronize(const iw_device *device);

// Makes later work on `device` wait for what is queued on `other` so far.
iw_status iw_device_wait_for(const iw_device *device, const iw_device *other);

// Gives the driver back the memory that a GPU's pool keeps from freed arrays, so that other
// libraries can have it. It waits for queued work. On the CPU it does nothing.
iw_status iw_device_trim(const iw_device *device);

// Frees the handle. The device's arrays stay valid.
void iw_device_free(iw_device *device);

// An array over a DLPack tensor, with no copy. It takes the tensor over, even if it fails.
//
// Work goes to `device`, which is the processor that holds the tensor; null means its usual stream.
// The producer must order its work before that stream, which iw_device_cuda_stream gives. When the
// last user of the array is freed, that waits for this stream alone and calls the tensor's deleter.
iw_status iw_dlpack_import(struct DLManagedTensorVersioned *tensor,
                           const iw_device *device,
                           iw_array **out);

// As iw_dlpack_import, for the tensors of DLPack before 1.0.
iw_status iw_dlpack_import_legacy(struct DLManagedTensor *tensor,
                                  const iw_device *device,
                                  iw_array **out);

// A DLPack tensor that shares the array's memory. Its consumer must call its deleter.
//
// `stream` is the consumer's, which is made to wait for our work: -1 for none, 0 or 1 for the legacy
// default stream, 2 for the per-thread one, or a CUstream. For a GPU's memory the deleter waits for
// all work on that GPU, as cudaFree does.
iw_status iw_dlpack_export(const iw_array *array,
                           ptrdiff_t stream,
                           struct DLManagedTensorVersioned **out);

// As iw_dlpack_export, for DLPack before 1.0. That has no flags, so a read-only array is refused.
iw_status iw_dlpack_export_legacy(const iw_array *array,
                                  ptrdiff_t stream,
                                  struct DLManagedTensor **out);

// The iw_type of the expression's elements.
iw_status iw_expr_type(const iw_expr *expr, int32_t *out);

// Computes `expr` into a new array, on the device of its first input. Scalars alone give rank 0 on
// the CPU. An elementwise formula takes one pass.
iw_status iw_expr_eval(const iw_expr *expr, iw_array **out);

// Computes `expr` into `target`, broadcast to its shape. The two have one type.
//
// `expr` may read `target` itself, which works in place, or through a temporary array if it is in
// an operand of a product, transform, gather or search. Any other overlap is an error.
iw_status iw_expr_assign(const iw_expr *expr, const iw_array *target);

// Frees the handle. Expressions that were built on it stay valid.
void iw_expr_free(iw_expr *expr);

// The elements of `table` at `indices` along `axis`, which their axes replace: NumPy's take.
//
// The indices are of any integer type. They and the shapes are checked at evaluation. One that is
// negative or too large reads nothing outside the table, and gives IW_ERROR_OUT_OF_BOUNDS: on the CPU
// from the call that evaluates, and on a GPU from its next wait. The output may be written by then.
iw_status iw_expr_gather(const iw_expr *table,
                         size_t axis,
                         const iw_expr *indices,
                         iw_expr **out);

// As iw_expr_gather, for NumPy's take_along_axis: each index gives the element with that coordinate
// along `axis`, and with its own others. The two have one rank, and broadcast along the other axes.
iw_status iw_expr_gather_along(const iw_expr *table,
                               size_t axis,
                               const iw_expr *indices,
                               iw_expr **out);

// For each of `values`, the place on an iw_side where it could be inserted in `sorted`, as a u64.
//
// `sorted` is a vector of their type in IW_ORDER_ASCENDING. If it is in another order, each result
// is some place from 0 to its length.
iw_status iw_expr_search_sorted(int32_t side,
                                const iw_expr *sorted,
                                const iw_expr *values,
                                iw_expr **out);

// Whether each of `values` equals an element of `set`, which has their type and any shape.
//
// NaN equals none. This call reads and sorts the set, so later changes to it have no effect.
iw_status iw_expr_is_in(const iw_expr *values, const iw_expr *set, iw_expr **out);

// Applies an iw_unary to each element of `a`.
iw_status iw_expr_unary(int32_t operation, const iw_expr *a, iw_expr **out);

// Applies an iw_binary to each pair of elements. Shapes broadcast as in NumPy, which is checked
// at evaluation.
iw_status iw_expr_binary(int32_t operation, const iw_expr *a, const iw_expr *b, iw_expr **out);

// Applies an iw_ternary to each three elements.
iw_status iw_expr_ternary(int32_t operation,
                          const iw_expr *a,
                          const iw_expr *b,
                          const iw_expr *c,
                          iw_expr **out);

// Converts `a` to `element_type` by an iw_cast. Types never mix in any other way.
iw_status iw_expr_cast(int32_t cast, const iw_expr *a, int32_t element_type, iw_expr **out);

// The matrix product of numbers of one type, over the last two axes.
//
// As in NumPy, the other axes broadcast, and a vector is a row or a column as needed. Shapes are
// checked at evaluation. The elementwise formula around a product runs in the product's own pass.
iw_status iw_expr_matmul(const iw_expr *a, const iw_expr *b, iw_expr **out);

// As iw_expr_matmul, with a wider result: f32 from f16 or bf16, and i32 from i8.
iw_status iw_expr_widening_matmul(const iw_expr *a, const iw_expr *b, iw_expr **out);

// NumPy's einsum, such as "hqd,hkd->hqk", of 1 to 1,024 operands of one numeric type.
//
// The subscripts end in NUL. They and the shapes are checked here.
iw_status iw_expr_einsum(const char *subscripts,
                         size_t count,
                         const iw_expr *const *operands,
                         iw_expr **out);

// The elements of `array`.
iw_status iw_expr_array(const iw_array *array, iw_expr **out);

// A scalar of `element_type`: the nearest float to `value`, or an integer that equals it.
//
// New scalars reuse a GPU's compiled kernel.
iw_status iw_expr_number(int32_t element_type, double value, iw_expr **out);

// A scalar that is read from `value`, for what a double can't hold: 64-bit integers, and complex numbers.
iw_status iw_expr_scalar(int32_t element_type,
                         const void *value,
                         iw_expr **out);

// Each element's position in the row-major order of `shape`, as a u64.
iw_status iw_expr_index(const iw_device *device, size_t rank, const size_t *shape, iw_expr **out);

// Random floats of an iw_distribution. Each depends only on `seed` and its position.
iw_status iw_expr_random(const iw_device *device,
                         int32_t element_type,
                         size_t rank,
                         const size_t *shape,
                         int32_t distribution,
                         uint64_t seed,
                         iw_expr **out);

// Applies an iw_transform along `axes`, which are checked at evaluation. `axis_count` may be
// IW_ALL_AXES. The elementwise formulas before and after a transform run in its own pass.
iw_status iw_expr_transform(int32_t transform,
                            const iw_expr *a,
                            size_t axis_count,
                            const size_t *axes,
                            iw_expr **out);

// The inverse of IW_TRANSFORM_RFFT, with `len` points along the last listed axis. That axis must
// have len / 2 + 1 now.
iw_status iw_expr_irfft(const iw_expr *a,
                        size_t axis_count,
                        const size_t *axes,
                        size_t len,
                        iw_expr **out);

// The convolution along the last axes, by an iw_convolution. Earlier axes broadcast. The two have one
// type: f32, f64 or a complex one.
iw_status iw_expr_convolve(int32_t convolution,
                           const iw_expr *a,
                           const iw_expr *b,
                           iw_expr **out);

// As iw_expr_convolve, with `b` reversed and conjugated.
iw_status iw_expr_correlate(int32_t convolution, const iw_expr *a, const iw_expr *b, iw_expr **out);

// A new image of zeros, whose rows may be padded.
//
// An image is any array of shape `[height, width, channels]` or `[height, width]` whose pixels are
// packed within each row. It has 1 to 4 channels of u8, u16, i16, f16, f32 or f64. Unless a function
// says otherwise, its `target` has the source's size and any of those types, and is apart from
// it. Results go to an integer type by rounding half to even and clamping.
//
// An array of shape `[n, height, width, channels]` is a batch. A function does all of its images in one
// pass, and its other images are batches as long.
iw_status iw_image_zeros(const iw_device *device,
                         int32_t element_type,
                         size_t width,
                         size_t height,
                         size_t channels,
                         iw_array **out);

// An image over your memory, with rows `pitch_bytes` apart, by the rules of iw_array_wrap.
iw_status iw_image_wrap(const iw_device *device,
                        int32_t element_type,
                        const void *data,
                        size_t width,
                        size_t height,
                        size_t channels,
                        size_t pitch_bytes,
                        uint32_t flags,
                        iw_array **out);

// A view of a region of `image`, with as many axes.
iw_status iw_image_roi(const iw_array *image,
                       size_t x,
                       size_t y,
                       size_t width,
                       size_t height,
                       iw_array **out);

// The distance between rows, in bytes.
iw_status iw_image_pitch(const iw_array *image, size_t *out);

// The IW_REDUCTION_MIN, MAX, MEAN or STD of each of the image's `channels`. It waits for them.
iw_status iw_image_statistic(int32_t reduction,
                             const iw_array *image,
                             size_t channels,
                             double *results);

// Channel `i` of the target's `channels` is channel `order[i]` of the source, of the same type.
iw_status iw_image_select_channels(const iw_array *source,
                                   size_t channels,
                                   const size_t *order,
                                   const iw_array *target);

// From RGB or RGBA to one channel, by an iw_standard.
iw_status iw_image_gray(const iw_array *source, int32_t standard, const iw_array *target);

// From NV12 to RGB, by an iw_standard and an iw_range. The planes are u8, and `chroma` has two
// channels and half the size, rounded up.
iw_status iw_image_nv12_to_rgb(const iw_array *luma,
                               const iw_array *chroma,
                               int32_t standard,
                               int32_t range,
                               const iw_array *target);

// From YUYV, as two channels of u8 with an even width, to RGB.
iw_status iw_image_yuyv_to_rgb(const iw_array *source,
                               int32_t standard,
                               int32_t range,
                               const iw_array *target);

// A separable filter of 1 to 65,535 taps each way, with an iw_border. The taps are not flipped, and
// tap `count / 2` is on the pixel. Sobel's are -1, 0, 1 one way and 1, 2, 1 the other.
iw_status iw_image_filter(const iw_array *source,
                          size_t across_count,
                          const double *across,
                          size_t down_count,
                          const double *down,
                          int32_t border,
                          double border_value,
                          const iw_array *target);

// The sum of a window of `width` by `height`, with a weight for each tap, row by row.
iw_status iw_image_filter_weights(const iw_array *source,
                                  size_t width,
                                  size_t height,
                                  const double *weights,
                                  int32_t border,
                                  double border_value,
                                  const iw_array *target);

// The mean of a window of `width` by `height` around each pixel.
iw_status iw_image_box_blur(const iw_array *source,
                            size_t width,
                            size_t height,
                            int32_t border,
                            double border_value,
                            const iw_array *target);

// A Gaussian blur over a window whose `width` and `height` are odd.
iw_status iw_image_gaussian_blur(const iw_array *source,
                                 size_t width,
                                 size_t height,
                                 double sigma,
                                 int32_t border,
                                 double border_value,
                                 const iw_array *target);

// The sample of a window of `width` by `height` that an iw_rank_filter picks. `mask` is null, or but for a median,
// has a byte for each tap, row by row. Taps under a 0 don't count.
iw_status iw_image_rank_filter(const iw_array *source,
                               int32_t filter,
                               size_t width,
                               size_t height,
                               const uint8_t *mask,
                               int32_t border,
                               double border_value,
                               const iw_array *target);

// Converts each sample to the target's type. Nothing is rescaled.
iw_status iw_image_convert(const iw_array *source, const iw_array *target);

// target = source * scale + bias, rounded once. `target` may be `source` itself.
iw_status iw_image_scale_bias(const iw_array *source,
                              double scale,
                              double bias,
                              const iw_array *target);

// As iw_image_scale_bias, with a scale and a bias for each of the `channels`.
iw_status iw_image_scale_bias_channels(const iw_array *source,
                                       size_t channels,
                                       const double *scale,
                                       const double *bias,
                                       const iw_array *target);

// Applies an iw_threshold. `target` has the source's type, and may be `source` itself.
iw_status iw_image_threshold(const iw_array *source,
                             int32_t threshold,
                             double level,
                             double value,
                             const iw_array *target);

// target = source * weight + other * other_weight + bias. `other` has the source's type.
iw_status iw_image_weighted_sum(const iw_array *source,
                                double weight,
                                const iw_array *other,
                                double other_weight,
                                double bias,
                                const iw_array *target);

// The distance between the samples of `source` and `other`. All three have one type.
iw_status iw_image_abs_diff(const iw_array *source, const iw_array *other, const iw_array *target);

// Looks each u8 or u16 sample up in `table`, of the target's type and of shape `[n]` or
// `[channels, n]`, where n is 256 or 65536. `target` may be `source` itself.
iw_status iw_image_look_up(const iw_array *source, const iw_array *table, const iw_array *target);

// Flips or turns by an iw_orientation. `target` has the source's type.
iw_status iw_image_orient(const iw_array *source, int32_t orientation, const iw_array *target);

// Resizes to the target's size, by an iw_interpolation.
iw_status iw_image_resize(const iw_array *source, int32_t interpolation, const iw_array *target);

// Resizes, and stores (x - mean) / deviation for each of the `channels` in a float array of shape
// `[channels, height, width]`, as models take it. A batch has one more axis in front.
iw_status iw_image_resize_normalize_planar(const iw_array *source,
                                           int32_t interpolation,
                                           size_t channels,
                                           const double *mean,
                                           const double *deviation,
                                           const iw_array *target);

// iw_image_resize_normalize_planar of `count` images or regions of any sizes, which have one type, in one pass.
// `target` has the shape `[count, channels, height, width]`.
iw_status iw_image_resize_normalize_planar_all(size_t count,
                                               const iw_array *const *sources,
                                               int32_t interpolation,
                                               size_t channels,
                                               const double *mean,
                                               const double *deviation,
                                               const iw_array *target);

// Moves the image into a `target` of any size. `matrix` has 2 `rows` of three values, or 3 for a perspective. As in
// OpenCV, it times x, y and 1 is where the centre of a pixel of the source goes.
iw_status iw_image_warp(const iw_array *source,
                        size_t rows,
                        const double *matrix,
                        int32_t interpolation,
                        int32_t border,
                        double border_value,
                        const iw_array *target);

// Gives each pixel of `target` the source's value in column `x` and row `y`, where centres are whole numbers. Both are
// f32, and broadcast to the target's shape without its channels.
iw_status iw_image_remap(const iw_array *source,
                         const iw_array *x,
                         const iw_array *y,
                         int32_t interpolation,
                         int32_t border,
                         double border_value,
                         const iw_array *target);

// The x for which a x = b. `b` is one vector, or has the shape [.., n, k]. Batches broadcast.
//
// The iw_linalg functions work on the last two axes, and give new arrays. They take f32 and f64, and up
// to iw_linalg_log_det, complex numbers too. If `status` is null they wait, and a bad matrix is
// IW_ERROR_NUMERICAL. Otherwise it is an i32 array of the shape of the first argument's batch. Each
// matrix gets 0 there, or -1 if it is not finite, or 1 more than the position of its bad pivot. Where
// there are no pivots, 1 says that the iteration did not converge.
iw_status iw_linalg_solve(const iw_array *a,
                          const iw_array *b,
                          const iw_array *status,
                          iw_array **out);

// As iw_linalg_solve, with one iw_triangle of `a`. The rest is not read.
iw_status iw_linalg_solve_triangular(const iw_array *a,
                                     const iw_array *b,
                                     int32_t triangle,
                                     const iw_array *status,
                                     iw_array **out);

// The lower triangle that, times its conjugate transpose, gives `a`. It reads only the lower triangle.
iw_status iw_linalg_cholesky(const iw_array *a,
                             const iw_array *status,
                             iw_array **out);

// As iw_linalg_solve, for the matrix whose Cholesky factor is `lower`.
iw_status iw_linalg_cholesky_solve(const iw_array *lower,
                                   const iw_array *b,
                                   const iw_array *status,
                                   iw_array **out);

// The inverse.
iw_status iw_linalg_inv(const iw_array *a, const iw_array *status, iw_array **out);

// The determinant, which is 0 if a pivot is.
iw_status iw_linalg_det(const iw_array *a, const iw_array *status, iw_array **out);

// The determinant's sign, and the real logarithm of its magnitude.
iw_status iw_linalg_log_det(const iw_array *a,
                            const iw_array *status,
                            iw_array **sign,
                            iw_array **logarithm);

// Q, with as many columns as the shorter side, and R, whose diagonal is not negative.
iw_status iw_linalg_qr(const iw_array *a, const iw_array *status, iw_array **q, iw_array **r);

// The x that brings a x nearest to `b`, and of several, the shortest.
iw_status iw_linalg_lstsq(const iw_array *a,
                          const iw_array *b,
                          const iw_array *status,
                          iw_array **out);

// The ascending eigenvalues of a symmetric matrix, and their vectors as columns. It reads only the lower triangle.
iw_status iw_linalg_eigh(const iw_array *a,
                         const iw_array *status,
                         iw_array **values,
                         iw_array **vectors);

// The values of iw_linalg_eigh alone.
iw_status iw_linalg_eigvalsh(const iw_array *a, const iw_array *status, iw_array **out);

// U, the descending singular values, and the transpose of V. There are as many as the shorter side.
iw_status iw_linalg_svd(const iw_array *a,
                        const iw_array *status,
                        iw_array **u,
                        iw_array **values,
                        iw_array **vt);

// The values of iw_linalg_svd alone.
iw_status iw_linalg_svdvals(const iw_array *a, const iw_array *status, iw_array **out);

// The pseudoinverse.
iw_status iw_linalg_pinv(const iw_array *a, const iw_array *status, iw_array **out);

// Combines all elements of `expr` by an iw_reduction, in one pass, and waits for the result.
//
// `result` is on the host. `result_type` says what it points to, and must be the reduction's type.
iw_status iw_reduce(int32_t reduction, const iw_expr *expr, int32_t result_type, void *result);

// Combines the elements of `expr` along `axes` into `target`, without waiting.
//
// `axis_count` may be IW_ALL_AXES. `target` lacks those axes, or keeps them with extent 1.
iw_status iw_reduce_into(int32_t reduction,
                         const iw_expr *expr,
                         size_t axis_count,
                         const size_t *axes,
                         const iw_array *target);

// The running sums of `expr` along `axis`, into `target` of the type that IW_REDUCTION_SUM gives.
iw_status iw_cumsum(const iw_expr *expr, size_t axis, const iw_array *target);

// The softmax of a float `expr` along its last axis, into `target` of the same shape and type.
iw_status iw_softmax(const iw_expr *expr, const iw_array *target);

// (expr - mean) / sqrt(variance + epsilon) * weight + bias along the last axis, into `target`.
iw_status iw_layer_norm(const iw_expr *expr,
                        const iw_expr *weight,
                        const iw_expr *bias,
                        double epsilon,
                        const iw_array *target);

// A new u64 array that counts the numbers in `bins` equal parts of `low` to `high`, both included.
iw_status iw_histogram(const iw_expr *expr, size_t bins, double low, double high, iw_array **out);

// Applies `values` by an iw_scatter_rule to the slices of `target` at `indices` along `axis`.
//
// The values have the target's type, and are broadcast to the shape that iw_expr_gather would give.
// The indices are of any integer type. It waits to check that none is negative or too large.
iw_status iw_scatter(int32_t rule,
                     size_t axis,
                     const iw_expr *indices,
                     const iw_expr *values,
                     const iw_array *target);

// As iw_scatter, but the inverse of iw_expr_gather_along: each value goes to the element with its
// index along `axis`, and with its own other coordinates.
iw_status iw_scatter_along(int32_t rule,
                           size_t axis,
                           const iw_expr *indices,
                           const iw_expr *values,
                           const iw_array *target);

// The sums of segments of the first axis, into `target` of the type that IW_REDUCTION_SUM gives.
//
// Segment i is from `offsets[i]` to before `offsets[i + 1]`, and is added as by
// IW_SCATTER_RULE_ADD. The offsets are of any integer type. It waits to check that they don't fall
// or pass the axis.
iw_status iw_segment_sum(const iw_expr *expr, const iw_expr *offsets, const iw_array *target);

// How often each integer from 0 up occurs in `expr`, into `target`, a u64 vector.
//
// It waits to check that `target` has an element for each. For weights, use IW_SCATTER_RULE_ADD
// on zeros.
iw_status iw_bincount(const iw_expr *expr, const iw_array *target);

// As iw_histogram, but adds each element's weight to its bin, as IW_SCATTER_RULE_ADD does.
//
// `weights` are broadcast to the shape of `expr`. The result has the type of their IW_REDUCTION_SUM.
iw_status iw_histogram_weighted(const iw_expr *expr,
                                size_t bins,
                                double low,
                                double high,
                                const iw_expr *weights,
                                iw_array **out);

// A new u64 array that counts the numbers from each of `edges` to before the next.
//
// The last bin includes its end, and NaN is in none. The edges have the type of `expr`. It waits to
// check that they don't fall. Unless `weights` is null, it adds them as iw_histogram_weighted does.
iw_status iw_histogram_edges(const iw_expr *expr,
                             const iw_expr *edges,
                             const iw_expr *weights,
                             iw_array **out);

// Sorts each line of `expr` along `axis` in an iw_order, into `target` of the same shape and type.
iw_status iw_sort(int32_t order, const iw_expr *expr, size_t axis, const iw_array *target);

// Where along `axis` each element of iw_sort comes from, into a u64 `target` of the same shape.
iw_status iw_argsort(int32_t order, const iw_expr *expr, size_t axis, const iw_array *target);

// As iw_sort of `keys`, and puts `values` of any type in the same order.
//
// The values are broadcast to the shape of the keys, which both outputs have.
iw_status iw_sort_pairs(int32_t order,
                        const iw_expr *keys,
                        size_t axis,
                        const iw_expr *values,
                        const iw_array *sorted_keys,
                        const iw_array *sorted_values);

// The first `k` elements of iw_sort and of iw_argsort, without a sort of each whole line.
//
// IW_ORDER_DESCENDING gives the highest, and IW_ORDER_ASCENDING the lowest. `values` and the u64
// `indices` have the shape of `expr`, with `k` along `axis`.
iw_status iw_top_k(int32_t order,
                   const iw_expr *expr,
                   size_t axis,
                   size_t k,
                   const iw_array *values,
                   const iw_array *indices);

// The quantile of a float `expr` along `axes`, at `level` from 0 to 1, by NumPy's default method.
//
// `axis_count` may be IW_ALL_AXES. `target` lacks those axes, or keeps them with extent 1. The
// result is NaN if any element is, or if there are none. The median is at level 0.5.
iw_status iw_quantile(const iw_expr *expr,
                      size_t axis_count,
                      const size_t *axes,
                      double level,
                      const iw_array *target);

// As iw_quantile, at each of `levels`. `target` has a new first axis of extent `level_count`.
iw_status iw_quantiles(const iw_expr *expr,
                       size_t axis_count,
                       const size_t *axes,
                       size_t level_count,
                       const double *levels,
                       const iw_array *target);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* IRONWARP_H */

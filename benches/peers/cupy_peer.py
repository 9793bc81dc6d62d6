"""Times CuPy and cupy.fuse on the rows named as arguments, or on all of them."""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial

import cupy
import cupyx.scipy.ndimage
import numpy
import timing

LEN = 1 << 28
# As in benches/ratios/rows/first_call.rs.
FIRST_CALL_LEN = 1 << 20
PROCESSES = 3
PRODUCT_SIDE = 4096
# As in benches/ratios/rows/order.rs.
ORDER_LEN = 1 << 26
# As in benches/ratios/rows/filters.rs and resizes.rs.
IMAGE_SIDE = 8192
DEGREES = 30
CHILD_FLAG = "--first-call"


def formula(x: cupy.ndarray, y: cupy.ndarray) -> cupy.ndarray:
    t = 1.23 * x + y
    return cupy.exp(-t * t) * x + y


def other_formula(x: cupy.ndarray, y: cupy.ndarray) -> cupy.ndarray:
    return x + y


def fused() -> float:
    x, y = (cupy.random.random(LEN, dtype=cupy.float32) for _ in range(2))
    call = partial(cupy.fuse(formula), x, y)
    if call().dtype != cupy.float32:
        raise TypeError("the fused function left f32")
    return on_gpu(call)


def integer_product() -> float:
    generator, shape = numpy.random.default_rng(1), (PRODUCT_SIDE, PRODUCT_SIDE)
    a, b = (generator.integers(-128, 128, shape, dtype=numpy.int32) for _ in range(2))
    call = partial(cupy.matmul, cupy.asarray(a), cupy.asarray(b))
    if not numpy.array_equal(call()[-1].get(), a[-1] @ b):
        raise ArithmeticError("the product is not NumPy's")
    return on_gpu(call)


def sort(gives_indices: bool) -> float:
    x = cupy.random.random(ORDER_LEN, dtype=cupy.float32)
    call = partial(cupy.argsort if gives_indices else cupy.sort, x)
    # Compared on the host, so that CuPy compiles no kernel for the check.
    start = call()[:1000].get()
    lowest = x.get()[start] if gives_indices else start
    if not (lowest[:-1] <= lowest[1:]).all() or not 0 < lowest[-1] < 1e-4:
        raise ArithmeticError("the result is not sorted")
    return on_gpu(call)


def quantile(q: float) -> float:
    x = cupy.random.random(ORDER_LEN, dtype=cupy.float32)
    calls = [partial(cupy.quantile, x, q)]
    if q == 0.5:
        calls.append(partial(cupy.median, x))
    if not all(abs(call().item() - q) < 1e-3 for call in calls):
        raise ArithmeticError("the result is not the quantile of uniform values")
    return min(on_gpu(call) for call in calls)


def of_image(name: str, **options: object) -> float:
    shape = (IMAGE_SIDE, IMAGE_SIDE)
    image = cupy.asarray(numpy.random.default_rng(1).integers(0, 256, shape, dtype=numpy.uint8))
    function = getattr(cupyx.scipy.ndimage, name)
    return on_gpu(partial(function, image, output=cupy.empty_like(image), **options))


def warp() -> float:
    sine, cosine = numpy.sin(numpy.radians(DEGREES)), numpy.cos(numpy.radians(DEGREES))
    middle = (IMAGE_SIDE - 1) / 2
    offsets = middle * (1 - cosine - sine), middle * (1 - cosine + sine)
    matrix = cupy.asarray([[cosine, sine, offsets[0]], [-sine, cosine, offsets[1]]])
    return of_image("affine_transform", matrix=matrix, order=1)


def on_gpu(call: timing.Call) -> float:
    start, end = cupy.cuda.Event(), cupy.cuda.Event()

    def milliseconds_since_start() -> float:
        end.record()
        end.synchronize()
        return float(cupy.cuda.get_elapsed_time(start, end))

    return timing.between_events(call, start.record, milliseconds_since_start)


def first_call_in_this_process(moment: str) -> float:
    # Uploaded, since making them on the GPU would compile a kernel.
    generator = numpy.random.default_rng(1)
    x, y = (cupy.asarray(generator.random(FIRST_CALL_LEN, dtype=numpy.float32)) for _ in range(2))
    # Leaves a block for the result in CuPy's pool, so that the call doesn't wait for an allocation.
    cupy.empty_like(x)
    if moment == "later-kernel":
        cupy.fuse(other_formula)(x, y)
    return timing.wall_time(
        partial(cupy.fuse(formula), x, y), cupy.cuda.runtime.deviceSynchronize, 1
    )


def first_call_in_new_processes(moment: str) -> float:
    def sample() -> float:
        with tempfile.TemporaryDirectory() as cache:
            cold = {**os.environ, "CUPY_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
            command = [sys.executable, __file__, CHILD_FLAG, moment]
            child = subprocess.run(command, env=cold, capture_output=True, text=True, check=False)
        if child.returncode != 0:
            raise RuntimeError(child.stderr[-250:])
        return float(child.stdout)

    return statistics.median(sample() for _ in range(PROCESSES))


if __name__ == "__main__":
    if sys.argv[1:2] == [CHILD_FLAG]:
        print(first_call_in_this_process(sys.argv[2]))
    else:
        rows: dict[str, dict[str, timing.Measure]] = {
            "fused": {"cupy.fuse": fused},
            "i32-4096-nn": {"CuPy": integer_product},
            "order-sort": {"CuPy": partial(sort, gives_indices=False)},
            "order-argsort": {"CuPy": partial(sort, gives_indices=True)},
            "order-median": {"CuPy": partial(quantile, 0.5)},
            "order-quantile": {"CuPy": partial(quantile, 0.9)},
            "median-3": {"CuPy": partial(of_image, "median_filter", size=3, mode="nearest")},
            "median-5": {"CuPy": partial(of_image, "median_filter", size=5, mode="nearest")},
            "dilate-3": {"CuPy": partial(of_image, "maximum_filter", size=3, mode="nearest")},
            "warp": {"CuPy": warp},
            "first-call": {"cupy.fuse": partial(first_call_in_new_processes, "later-kernel")},
            "first-call-of-process": {
                "cupy.fuse": partial(first_call_in_new_processes, "first-kernel")
            },
        }
        timing.report(rows, sys.argv[1:] or rows)

"""Times PyTorch and torch.compile on the rows named as arguments, or on all of them."""

import sys
from collections.abc import Callable
from functools import partial

import timing
import torch
from timing import Call, Measure
from torch import Tensor

LEN = 1 << 28
SHORT = 1000
SQUARE = (1 << 14, 1 << 14)
# By the names that the rows' keys end in.
MATRICES = {"square": SQUARE, "wide": (3, 1 << 26), "tall": (1 << 26, 3)}
ROW_BATCHES = {"square": SQUARE, "short-rows": (1_000_000, 64)}
SOFTMAX_WIDTHS = (3, 1025, 4097, 50257)
FLOATS = {"f16": torch.float16, "f32": torch.float32}
# m, n and k, as in benches/ratios/rows/products.rs.
LAYER = (65536, 1024, 256)
# As in benches/ratios/rows/gathers.rs.
TABLE = (1 << 20, 128)
BAGS = (1 << 16, 32)
LOGITS = (2048, 32_000)
# As in benches/ratios/rows/order.rs and scatters.rs.
ORDER_LEN = 1 << 26
MANY = 1 << 20
# The number of values, and of destinations.
SCATTERS = {"many": (ORDER_LEN, MANY), "1024": (ORDER_LEN, 1024), "4": (1 << 22, 4)}
CSR_SIDE = 500_000
LONGEST_CSR_ROW = 31
# As in benches/ratios/rows/transforms.rs.
FRAMES = (1 << 16, 1024)
# As in benches/ratios/rows/factorisations.rs: the calls, the bits of a float, and the shape.
FACTORISATIONS = [
    ("solve cholesky", 32, (1 << 18, 3, 3)),
    ("solve cholesky", 32, (1 << 14, 32, 32)),
    ("qr eigh svd", 32, (4096, 32, 32)),
    ("solve cholesky", 64, (1, 8192, 8192)),
    ("solve cholesky eigh svd", 64, (1, 1024, 1024)),
    ("qr", 64, (1, 4096, 4096)),
    ("qr", 32, (1, 1 << 20, 64)),
]
# As in benches/ratios/rows/resizes.rs.
MODEL_INPUT = (224, 224)
UHD_FRAMES = (16, 2160, 3840, 3)
CROPS = (128, 328, 328, 3)
FACTOR = 1.23
EPSILON = 1e-5

# Makes a row's inputs, and gives the call to time.
Setup = Callable[[], Call]


def random(*shape: int) -> Tensor:
    return torch.rand(shape, device="cuda")


def on_gpu(setup: Setup, launches: int = timing.LAUNCHES_BETWEEN_EVENTS) -> Measure:
    def measure() -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)

        def milliseconds_since_start() -> float:
            end.record()
            end.synchronize()
            return float(start.elapsed_time(end))

        return timing.between_events(setup(), start.record, milliseconds_since_start, launches)

    return measure


def per_call(setup: Setup) -> Measure:
    def measure() -> float:
        sample = partial(
            timing.wall_time, setup(), torch.cuda.synchronize, timing.CALLS_FOR_OVERHEAD
        )
        return timing.median_after_warm_up(sample)

    return measure


def eager_and_compiled(
    function: Callable[..., Tensor], inputs: Callable[[], list[Tensor]], distance: float = 1e-5
) -> dict[str, Measure]:
    def compiled() -> Call:
        arguments = inputs()
        # It compiles one function only so many times.
        torch.compiler.reset()
        call = partial(torch.compile(function, fullgraph=True, dynamic=False), *arguments)
        found = call()
        tolerance = 1e-2 if found.dtype == torch.float16 else 1e-4
        if not torch.allclose(found, function(*arguments), rtol=tolerance, atol=distance):
            raise ArithmeticError("the compiled function gives other results")
        return call

    return {
        "PyTorch": on_gpu(lambda: partial(function, *inputs())),
        "torch.compile": on_gpu(compiled),
    }


def expect(is_right: object) -> None:
    if not is_right:
        raise ArithmeticError("the result is wrong")


def two_vectors(length: int = LEN) -> list[Tensor]:
    return [random(length), random(length)]


def saxpy(length: int) -> Call:
    x, y = two_vectors(length)
    return partial(y.add_, x, alpha=FACTOR)


def transpose() -> Call:
    return partial(random(*SQUARE).copy_, random(*SQUARE).t())


def fused(x: Tensor, y: Tensor) -> Tensor:
    t = FACTOR * x + y
    return torch.exp(-t * t) * x + y


def normalise(frames: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    return ((frames.permute(0, 3, 1, 2).float() / 255 - mean) / deviation).contiguous()


def resized(frames: Tensor, mode: str, antialias: bool = True) -> Tensor:
    planes = frames.permute(0, 3, 1, 2).float()
    return torch.nn.functional.interpolate(planes, MODEL_INPUT, mode=mode, antialias=antialias)


def shrink(mode: str) -> Call:
    return partial(resized, frames_and_statistics(UHD_FRAMES)[0], mode)


def crops(antialias: bool) -> dict[str, Measure]:
    def prepare(frames: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
        return ((resized(frames, "bilinear", antialias) / 255 - mean) / deviation).contiguous()

    return eager_and_compiled(prepare, partial(frames_and_statistics, CROPS), 1e-3)


def frames_and_statistics(shape: tuple[int, ...] = (32, 1080, 1920, 3)) -> list[Tensor]:
    frames = torch.randint(0, 256, shape, dtype=torch.uint8, device="cuda")
    statistics = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]
    return [frames, *(torch.tensor(values, device="cuda").view(3, 1, 1) for values in statistics)]


def squared_distance(x: Tensor, y: Tensor) -> Tensor:
    return (x - y).square().sum()


def sum_axis(shape: tuple[int, int], axis: int) -> Call:
    return partial(torch.sum, random(*shape), axis)


def softmax(shape: tuple[int, int]) -> Call:
    return partial(torch.softmax, random(*shape), -1)


def softmax_of_rows(x: Tensor) -> Tensor:
    return torch.softmax(x, -1)


def rows_of(width: int, dtype: torch.dtype) -> list[Tensor]:
    return [random(LEN // width, width).to(dtype)]


def layer_norm(shape: tuple[int, int]) -> Call:
    width = shape[1]
    return partial(
        torch.nn.functional.layer_norm,
        random(*shape),
        (width,),
        random(width),
        random(width),
        EPSILON,
    )


def layer(x: Tensor, weights: Tensor, bias: Tensor, residual: Tensor) -> Tensor:
    return torch.tanh(torch.nn.functional.linear(x, weights, bias)) + residual


def layer_operands(dtype: torch.dtype) -> list[Tensor]:
    m, n, k = LAYER
    return [(2 * random(*shape) - 1).to(dtype) for shape in ((m, k), (n, k), (n,), (m, n))]


def embedding_sum(table: Tensor, ids: Tensor) -> Tensor:
    return table[ids].sum(1)


def table_and_ids() -> list[Tensor]:
    return [random(*TABLE), torch.randint(TABLE[0], BAGS, device="cuda")]


def embedding_bag() -> Call:
    table, ids = table_and_ids()
    call = partial(torch.nn.functional.embedding_bag, ids, table, mode="sum")
    expect(torch.allclose(call()[-1], table[ids[-1]].sum(0), rtol=1e-4))
    return call


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return torch.nn.functional.cross_entropy(logits, labels)


def logits_and_labels() -> list[Tensor]:
    return [random(*LOGITS), torch.randint(LOGITS[1], LOGITS[:1], device="cuda")]


def keys_in_rows(width: int) -> Tensor:
    """A vector, if there is one row."""
    return random(ORDER_LEN // width, width).squeeze(0)


def values_and_indices(*shape: int) -> tuple[Tensor, Tensor]:
    return random(*shape), torch.zeros(shape, dtype=torch.int64, device="cuda")


def sort(width: int) -> Call:
    x = keys_in_rows(width)
    values, indices = values_and_indices(*x.shape)
    call = partial(torch.sort, x, dim=-1, out=(values, indices))
    call()
    expect((values.diff() >= 0).all() and x.gather(-1, indices).equal(values))
    return call


def argsort() -> Call:
    x = random(ORDER_LEN)
    found = x[x.argsort()]
    expect((found.diff() >= 0).all() and found[0] < found[-1])
    return partial(torch.argsort, x)


def top_k(k: int, width: int) -> Call:
    x = keys_in_rows(width)
    values, indices = values_and_indices(*x.shape[:-1], k)
    call = partial(torch.topk, x, k, out=(values, indices))
    call()
    expect(x.gather(-1, indices).equal(values) and ((x > values[..., -1:]).sum(-1) < k).all())
    return call


def unique_counts() -> Call:
    x = torch.randint(MANY, (ORDER_LEN,), device="cuda").float()
    call = partial(torch.unique, x, return_counts=True)
    values, counts = call()
    expect(len(values) == MANY and counts[-1] == (x == MANY - 1).sum())
    return call


def search_sorted() -> Call:
    table, (x, places) = random(MANY).sort().values, values_and_indices(ORDER_LEN)
    call = partial(torch.searchsorted, table, x, out=places)
    call()
    expect(places[-1] == (table < x[-1]).sum())
    return call


def scatter_add(length: int, shape: tuple[int, ...], by_index_add: bool) -> Call:
    out, values = torch.zeros(shape, device="cuda"), random(length, *shape[1:])
    ids = torch.randint(shape[0], (length,), device="cuda")
    if by_index_add:
        call = partial(out.index_add_, 0, ids, values)
    else:
        of_each = ids[:, None].expand_as(values) if len(shape) > 1 else ids
        call = partial(out.scatter_add_, 0, of_each, values)
    call()
    expect(torch.allclose(out[ids[0]], values[ids == ids[0]].sum(0), rtol=1e-3))
    return call


def with_atomics(length: int, *shape: int) -> float:
    """The faster of the two ways to write it."""
    return min(on_gpu(partial(scatter_add, length, shape, way))() for way in (True, False))


def deterministic(length: int, extent: int) -> float:
    # This mode would also fill each new tensor, which the sums don't need.
    torch.utils.deterministic.fill_uninitialized_memory = False
    torch.use_deterministic_algorithms(True)
    try:
        # A call takes 15 to 110 ms, so one is enough for a sample.
        return on_gpu(partial(scatter_add, length, (extent,), True), launches=1)()
    finally:
        torch.use_deterministic_algorithms(False)


def csr_product() -> Call:
    """A row of n has a random column in each nth of the width. 32-bit indices are the fastest."""
    lengths = torch.randint(1, LONGEST_CSR_ROW + 1, (CSR_SIDE,), device="cuda")
    offsets = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
    rows = torch.repeat_interleave(lengths)
    nth, step = torch.arange(len(rows), device="cuda") - offsets[rows], CSR_SIDE // lengths[rows]
    columns = nth * step + torch.randint_like(rows, 1 << 30) % step
    weights, x = (torch.rand(n, dtype=torch.float64, device="cuda") for n in (len(rows), CSR_SIDE))
    matrix = torch.sparse_csr_tensor(offsets.int(), columns.int(), weights, (CSR_SIDE, CSR_SIDE))
    expected = torch.zeros_like(x).index_add_(0, rows, weights * x[columns])
    expect(torch.allclose(matrix @ x, expected))
    return lambda: matrix @ x


def order_rows() -> dict[str, dict[str, Measure]]:
    setups: dict[str, Setup] = {
        "sort": partial(sort, ORDER_LEN),
        "argsort": argsort,
        **{f"rows-{width}": partial(sort, width) for width in (32, 1024, 65_536)},
        "top-100": partial(top_k, 100, ORDER_LEN),
        "top-50": partial(top_k, 50, 131_072),
        "top-8": partial(top_k, 8, 256),
        "unique": unique_counts,
        "search": search_sorted,
        "csr": csr_product,
    }
    rows = {key: {"PyTorch": on_gpu(setup)} for key, setup in setups.items()}
    for name, sizes in SCATTERS.items():
        rows[f"scatter-{name}"] = {
            "PyTorch": partial(with_atomics, *sizes),
            "PyTorch (deterministic)": partial(deterministic, *sizes),
        }
    rows["scatter-rows"] = {"PyTorch": partial(with_atomics, 1 << 19, 50_000, 128)}
    return rows


def power_spectrum() -> Call:
    x, window = random(*FRAMES), random(FRAMES[1])
    return lambda: torch.fft.rfft(x * window).abs().square()


def filtered() -> Call:
    x, response = random(*FRAMES), torch.fft.rfft(random(FRAMES[1]))
    return lambda: torch.fft.irfft(torch.fft.rfft(x) * response, FRAMES[1])


def factorisation(name: str, bits: int, shape: tuple[int, int, int]) -> Call:
    a = torch.randn(shape, dtype=getattr(torch, f"float{bits}"), device="cuda").squeeze(0)
    if name in ("cholesky", "eigh"):
        a = a @ a.mT + shape[1] * torch.eye(shape[1], dtype=a.dtype, device="cuda")
    if name == "solve":
        return partial(torch.linalg.solve, a, torch.randn_like(a[..., :1]))
    if name == "svd":
        return partial(torch.linalg.svd, a, full_matrices=False)
    return partial(getattr(torch.linalg, name), a)


def all_rows() -> dict[str, dict[str, Measure]]:
    eager = {
        "saxpy": on_gpu(partial(saxpy, LEN)),
        "transpose": on_gpu(transpose),
        "per-call-saxpy": per_call(partial(saxpy, SHORT)),
        "per-call-update": per_call(partial(saxpy, SHORT)),
        "per-call-fused": per_call(lambda: partial(fused, *two_vectors(SHORT))),
        "sum": on_gpu(lambda: random(LEN).sum),
        "variance": on_gpu(lambda: partial(torch.var_mean, random(LEN), correction=0)),
        "cumsum": on_gpu(lambda: partial(torch.cumsum, random(LEN), 0)),
    }
    for name, shape in MATRICES.items():
        for axis in (0, 1):
            eager[f"sum-axis-{axis}-{name}"] = on_gpu(partial(sum_axis, shape, axis))
    for names, bits, sizes in FACTORISATIONS:
        for name in names.split():
            key = f"linalg-{name}-f{bits}-{'x'.join(map(str, sizes))}"
            eager[key] = on_gpu(partial(factorisation, name, bits, sizes), 1)
    for name, shape in ROW_BATCHES.items():
        eager[f"softmax-{name}"] = on_gpu(partial(softmax, shape))
        eager[f"layer-norm-{name}"] = on_gpu(partial(layer_norm, shape))
    return {
        **{key: {"PyTorch": measure} for key, measure in eager.items()},
        **{
            f"softmax-{name}-{width}": eager_and_compiled(
                softmax_of_rows, partial(rows_of, width, dtype)
            )
            for name, dtype in FLOATS.items()
            for width in SOFTMAX_WIDTHS
        },
        **{f"order-{key}": peers for key, peers in order_rows().items()},
        "f32-layer": eager_and_compiled(layer, partial(layer_operands, torch.float32), 1e-3),
        "bf16-layer": eager_and_compiled(layer, partial(layer_operands, torch.bfloat16), 0.05),
        "shrink-triangle": {"PyTorch": on_gpu(partial(shrink, "bilinear"))},
        "shrink-cubic": {"PyTorch": on_gpu(partial(shrink, "bicubic"))},
        "crops-bilinear": crops(antialias=False),
        "crops-triangle": crops(antialias=True),
        "fft-power": {"PyTorch": on_gpu(power_spectrum)},
        "fft-filter": {"PyTorch": on_gpu(filtered)},
        "fused": eager_and_compiled(fused, two_vectors),
        "frames": eager_and_compiled(normalise, frames_and_statistics),
        "image-frames": eager_and_compiled(normalise, frames_and_statistics),
        "embedding-sum": {
            **eager_and_compiled(embedding_sum, table_and_ids),
            "PyTorch": on_gpu(embedding_bag),
        },
        "cross-entropy": eager_and_compiled(cross_entropy, logits_and_labels),
        "squared-distance": eager_and_compiled(squared_distance, two_vectors),
    }


if __name__ == "__main__":
    # A pool of compiler processes would start up while kernels are being timed.
    import torch._inductor.config

    torch._inductor.config.compile_threads = 1
    # No TF32, which keeps ten bits of each factor.
    torch.set_float32_matmul_precision("highest")
    rows = all_rows()
    timing.report(rows, sys.argv[1:] or rows)

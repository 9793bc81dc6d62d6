"""The programs of benches/programs for NumPy and CuPy. Each takes that module, and its inputs."""

import math
from collections.abc import Callable
from typing import Any

Array = Any
Module = Any
Axes = int | tuple[int, ...]
Function = Callable[..., Any]
Results = tuple[Array, ...]


def windows(xp: Module, x: Array, shape: Axes, axes: Axes) -> Array:
    return xp.lib.stride_tricks.sliding_window_view(x, shape, axes)


def scipy_of(xp: Module, name: str) -> Module:
    package = "cupyx.scipy" if xp.__name__ == "cupy" else "scipy"
    return __import__(f"{package}.{name}", fromlist=[name])


def softmax(xp: Module, x: Array) -> Array:
    powers = xp.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def mlp(xp: Module, x: Array, labels: Array, w1: Array, b1: Array, w2: Array, b2: Array) -> Results:
    hidden = xp.maximum(x @ w1 + b1, 0)
    d2 = (softmax(xp, hidden @ w2 + b2) - (labels[:, None] == xp.arange(10))) / len(x)
    d1 = (d2 @ w2.T) * (hidden > 0)
    steps = x.T @ d1, d1.sum(0), hidden.T @ d2, d2.sum(0)
    return tuple(old - 0.5 * step for old, step in zip((w1, b1, w2, b2), steps, strict=True))


def attention(xp: Module, q: Array, k: Array, v: Array) -> Results:
    position = xp.arange(q.shape[1])
    scores = xp.where(position[:, None] >= position, q @ k.transpose(0, 2, 1) / 8, -math.inf)
    return (softmax(xp, scores) @ v,)


def convolution(xp: Module, x: Array, w: Array) -> Results:
    patches = windows(xp, xp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), (3, 3), (1, 2))
    return (xp.einsum("nhwcij,ijco->nhwo", patches, w, optimize=True),)


def assign(xp: Module, x: Array, centres: Array) -> Results:
    return (((centres**2).sum(1) - 2 * (x @ centres.T)).argmin(1),)


def update(xp: Module, x: Array, labels: Array) -> Results:
    sums = xp.zeros((64, 32), x.dtype)
    xp.add.at(sums, labels, x)
    return (sums / xp.bincount(labels, minlength=64)[:, None],)


def histogram(xp: Module, x: Array, weights: Array) -> Results:
    return (xp.histogram(x, 1000, (0, 1), weights=weights)[0],)


def correlation(xp: Module, x: Array) -> Results:
    return (xp.corrcoef(x, rowvar=False, dtype=x.dtype),)


def logistic(xp: Module, x: Array, y: Array) -> Results:
    w, sigmoid = xp.zeros(32, x.dtype), scipy_of(xp, "special").expit
    for _ in range(10):
        w = w - x.T @ (sigmoid(x @ w) - y) / len(x)
    return (w,)


def bootstrap(xp: Module, x: Array, draws: Array) -> Results:
    return (xp.quantile(x[draws].mean(1), [0.025, 0.975]),)


def neighbours(xp: Module, queries: Array, points: Array) -> Results:
    squares = (queries**2).sum(1, keepdims=True) + (points**2).sum(1) - 2 * (queries @ points.T)
    return (xp.sqrt(xp.sort(xp.partition(squares, 10, axis=1)[:, :10], axis=1)),)


def cholesky(xp: Module, a: Array) -> Results:
    return (xp.linalg.cholesky(a),)


def triangular(xp: Module, lower: Array, b: Array) -> Results:
    return (scipy_of(xp, "linalg").solve_triangular(lower, b, lower=True, check_finite=False),)


def gradients(xp: Module, a: Array, b: Array) -> Results:
    x, r, p, squares = xp.zeros_like(b), b, b, b @ b
    for _ in range(30):
        x, r, p, squares = gradient_step(a, x, r, p, squares)
    return (x,)


def gradient_step(a: Array, x: Array, r: Array, p: Array, squares: Array) -> Results:
    ap = a @ p
    alpha = squares / (p @ ap)
    r = r - alpha * ap
    later = r @ r
    return x + alpha * p, r, r + later / squares * p, later


def bodies(xp: Module, places: Array, masses: Array) -> Results:
    dx, dy, dz = (places[:, axis] - places[:, axis, None] for axis in range(3))
    pull = (dx * dx + dy * dy + dz * dz + 0.01) ** -1.5 * masses
    return (dx * pull).sum(1), (dy * pull).sum(1), (dz * pull).sum(1)


def diffusion(xp: Module, u: Array, c: Array) -> Results:
    lap = 4 * u[1:-1, 1:-1] - (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    fx = lap[1:, 1:-1] - lap[:-1, 1:-1]
    fx = xp.where(fx * (u[2:-1, 2:-2] - u[1:-2, 2:-2]) > 0, 0, fx)
    fy = lap[1:-1, 1:] - lap[1:-1, :-1]
    fy = xp.where(fy * (u[2:-2, 2:-1] - u[2:-2, 1:-2]) > 0, 0, fy)
    return (u[2:-2, 2:-2] - c * (fx[1:] - fx[:-1] + (fy[:, 1:] - fy[:, :-1])),)


def jacobi(xp: Module, start: Array) -> Results:
    a, b = start.copy(), start.copy()
    for _ in range(100):
        sweep(a, b)
        a, b = b, a
    return (a,)


def sweep(a: Array, b: Array) -> None:
    b[1:-1, 1:-1] = 0.2 * (a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1])


def wave(xp: Module, u: Array) -> Results:
    before = u
    for _ in range(20):
        before, u = u, wave_step(xp, before, u)
    return (u,)


def wave_step(xp: Module, before: Array, u: Array) -> Array:
    lap = -6 * u
    for axis in range(3):
        lap = lap + xp.roll(u, 1, axis) + xp.roll(u, -1, axis)
    return 2 * u - before + 0.1 * lap


def life(xp: Module, cells: Array) -> Results:
    for _ in range(20):
        cells = generation(xp, cells)
    return (cells,)


def generation(xp: Module, cells: Array) -> Array:
    column = cells + xp.roll(cells, 1, 0) + xp.roll(cells, -1, 0)
    around = column + xp.roll(column, 1, 1) + xp.roll(column, -1, 1) - cells
    return xp.asarray((around == 3) | ((around == 2) & (cells == 1)), dtype=xp.uint8)


def poisson(xp: Module, charge: Array) -> Results:
    down, across = (f(2048).astype(charge.dtype) for f in (xp.fft.fftfreq, xp.fft.rfftfreq))
    squares = down[:, None] ** 2 + across**2
    squares[0, 0] = math.inf
    return (xp.fft.irfft2(xp.fft.rfft2(charge) * (-1 / squares)),)


def welch(xp: Module, x: Array, window: Array) -> Results:
    return ((xp.abs(xp.fft.rfft(windows(xp, x, 1024, 0)[::512] * window)) ** 2).mean(0),)


def matched(xp: Module, x: Array, taps: Array) -> Results:
    return (xp.abs(scipy_of(xp, "signal").oaconvolve(x, taps[None], axes=1)).max(1),)


def options(xp: Module, price: Array, strike: Array, years: Array) -> Results:
    return black_scholes(xp, scipy_of(xp, "special").ndtr, price, strike, years)


def black_scholes(
    xp: Module, below: Function, price: Array, strike: Array, years: Array
) -> Results:
    rate, volatility = 0.02, 0.3
    spread, owed = volatility * xp.sqrt(years), strike * xp.exp(-rate * years)
    d1 = (xp.log(price / strike) + (rate + 0.5 * volatility**2) * years) / spread
    call = price * below(d1) - owed * below(d1 - spread)
    return call, call - price + owed


def drawdown(xp: Module, shocks: Array) -> Results:
    prices = 100 * xp.exp((0.0002 + 0.01 * shocks).cumsum(1))
    return (xp.quantile((1 - prices / xp.maximum.accumulate(prices, 1)).max(1), [0.5, 0.95]),)


def volatility(xp: Module, prices: Array) -> Results:
    return (windows(xp, xp.diff(xp.log(prices)), 20, 1).std(2) * math.sqrt(252),)


def corners(xp: Module, image: Array) -> Results:
    def summed(x: Array) -> Array:
        x = x[:-2] + x[1:-1] + x[2:]
        return x[:, :-2] + x[:, 1:-1] + x[:, 2:]

    dx, dy = image[1:-1, 2:] - image[1:-1, :-2], image[2:, 1:-1] - image[:-2, 1:-1]
    xx, xy, yy = summed(dx * dx), summed(dx * dy), summed(dy * dy)
    return (xx * yy - xy**2 - 0.04 * (xx + yy) ** 2,)


def equalize(xp: Module, image: Array) -> Results:
    below = xp.bincount(image.ravel(), minlength=256).cumsum()
    return ((below * 255 // image.size).astype(xp.uint8)[image],)

"""The programs of benches/programs for PyTorch, with its built-in kernels and default precision.

Each takes `fuse`, which is `torch.compile` or does nothing, and gives a function of the inputs.
"""

import math
from collections.abc import Callable
from functools import partial

import programs_numpy as plain
import torch
from programs_numpy import Array, Function, Results
from torch.nn import functional

Fuse = Callable[[Function], Function]


def attention(q: Array, k: Array, v: Array) -> Results:
    return (functional.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)[0],)


def mlp(x: Array, labels: Array, w1: Array, b1: Array, w2: Array, b2: Array) -> Results:
    hidden = torch.addmm(b1, x, w1).relu()
    d2 = (torch.addmm(b2, hidden, w2).softmax(1) - functional.one_hot(labels, 10)) / len(x)
    d1 = (d2 @ w2.T) * (hidden > 0)
    w1, w2 = torch.addmm(w1, x.T, d1, alpha=-0.5), torch.addmm(w2, hidden.T, d2, alpha=-0.5)
    return w1, b1 - 0.5 * d1.sum(0), w2, b2 - 0.5 * d2.sum(0)


def convolution(x: Array, w: Array) -> Results:
    y = functional.conv2d(x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1), padding=1)
    return (y.permute(0, 2, 3, 1),)


def update(x: Array, labels: Array) -> Results:
    sums = x.new_zeros(64, 32).index_add_(0, labels, x)
    return (sums / torch.bincount(labels, minlength=64)[:, None],)


def histogram(x: Array, weights: Array) -> Results:
    return (x.new_zeros(1000).index_add_(0, (x * 1000).long().clamp(max=999), weights),)


def quantiles(x: Array, *levels: float) -> Results:
    return (x.quantile(x.new_tensor(levels)),)


def poisson(charge: Array) -> Results:
    down, across = (f(2048, device="cuda") for f in (torch.fft.fftfreq, torch.fft.rfftfreq))
    squares = down[:, None] ** 2 + across**2
    return (torch.fft.irfft2(torch.fft.rfft2(charge) * torch.where(squares > 0, -1 / squares, 0)),)


def matched(x: Array, taps: Array) -> Results:
    length, padded = x.shape[1] + len(taps) - 1, 2**9 * 3**3 * 5
    full = torch.fft.irfft(torch.fft.rfft(x, padded) * torch.fft.rfft(taps, padded))
    return (full[:, :length].abs().amax(1),)


def drawdown(shocks: Array) -> Results:
    prices = 100 * (0.0002 + 0.01 * shocks).cumsum(1).exp()
    return quantiles((1 - prices / prices.cummax(1).values).amax(1), 0.5, 0.95)


def equalize(image: Array) -> Results:
    below = torch.bincount(image.ravel(), minlength=256).cumsum(0)
    return ((below * 255 // image.numel()).byte()[image.int()],)


# Those that are compiled whole.
WHOLE: dict[str, Function] = {
    **{it.__name__: it for it in (attention, mlp, convolution, update, histogram)},
    **{it.__name__: it for it in (poisson, matched, drawdown, equalize)},
    **{it.__name__: partial(it, torch) for it in (plain.assign, plain.cholesky, plain.bodies)},
    "diffusion": partial(plain.diffusion, torch),
    "corners": partial(plain.corners, torch),
    "options": partial(plain.black_scholes, torch, torch.special.ndtr),
    "correlation": lambda x: (torch.corrcoef(x.T),),
    "bootstrap": lambda x, draws: quantiles(x[draws].mean(1), 0.025, 0.975),
    "neighbours": lambda a, b: (torch.cdist(a, b).topk(10, largest=False).values,),
    "triangular": lambda a, b: (torch.linalg.solve_triangular(a, b[:, None], upper=False)[:, 0],),
    "welch": lambda x, w: (torch.fft.rfft(x.unfold(0, 1024, 512) * w).abs().square().mean(0),),
    "volatility": lambda x: (
        x.log().diff().unfold(1, 20, 1).std(2, correction=0) * math.sqrt(252),
    ),
}


def logistic(step: Function, x: Array, y: Array) -> Results:
    w = x.new_zeros(32)
    for _ in range(10):
        w = step(x, y, w)
    return (w,)


def gradients(step: Function, a: Array, b: Array) -> Results:
    state = torch.zeros_like(b), b, b.clone(), b @ b
    for _ in range(30):
        state = step(a, *state)
    return state[:1]


def jacobi(step: Function, start: Array) -> Results:
    a, b = start.clone(), start.clone()
    for _ in range(100):
        step(a, b)
        a, b = b, a
    return (a,)


def wave(step: Function, u: Array) -> Results:
    before = u.detach()
    for _ in range(20):
        before, u = u, step(before, u)
    return (u,)


def life(step: Function, cells: Array) -> Results:
    for _ in range(20):
        cells = step(cells)
    return (cells,)


# Loops, and the step of each, which is what is compiled.
LOOPS: dict[str, tuple[Function, Function]] = {
    "logistic": (logistic, lambda x, y, w: w - x.T @ ((x @ w).sigmoid() - y) / len(x)),
    "gradients": (gradients, plain.gradient_step),
    "jacobi": (jacobi, plain.sweep),
    "wave": (wave, partial(plain.wave_step, torch)),
    "life": (life, partial(plain.generation, torch)),
}


def program(name: str, fuse: Fuse) -> Function:
    torch.compiler.reset()
    if name in WHOLE:
        return fuse(WHOLE[name])
    loop, step = LOOPS[name]
    return partial(loop, fuse(step))

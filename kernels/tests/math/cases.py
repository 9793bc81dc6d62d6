"""Writes reference values for the f64 functions: python3 cases.py > cases.txt (needs mpmath)."""

import math
import random

import mpmath as mp

mp.mp.prec = 1400
random.seed(1)


def emit(name, f, x, y=None):
    exact = f(mp.mpf(x)) if y is None else f(mp.mpf(x), mp.mpf(y))
    nearest = float(exact)
    excess = float((exact - nearest) / math.ulp(nearest))
    print(f"{name} {x!r} {y or 0!r} {nearest!r} {excess:.3f}")


def between(low, high, count=8):
    return [random.uniform(low, high) for _ in range(count)]


def scales(low, high, count=8):
    return [2.0**e for e in between(low, high, count)]


def near_half_pi(exponent):
    """A float of 53 bits times 2^exponent that is very close to a multiple of pi/2."""
    rest, previous, denominator = mp.frac(mp.ldexp(2 / mp.pi, exponent)), 0, 1
    while True:
        term, rest = int(1 / rest), mp.frac(1 / rest)
        if term * denominator + previous >= 2**53:
            return math.ldexp(denominator, exponent)
        previous, denominator = denominator, term * denominator + previous


tiny = scales(-1074, -1022, 2) + scales(-60, -2, 6)
logs = between(0.65, 0.75) + between(1.3, 1.5) + [1 + x for x in tiny[2:]] + scales(-1074, 1023)
angles = between(-7, 7) + scales(10, 40, 4) + scales(40, 1023) + tiny
angles += [near_half_pi(e) for e in [*range(-50, -10, 3), *range(-10, 971, 70), 797]]
arcs = between(0.5, 0.56) + between(-0.87, -0.8) + between(-1, 1) + [1 - x for x in tiny[2:]]
exps = between(-0.45, -0.3) + between(0.3, 0.45) + between(-40, 40) + between(700, 709.7, 4) + tiny

print("# Written by cases.py. Columns: function, x, y, nearest f64, true value less that in ULP.")
for name, f, arguments in [
    ("exp", mp.exp, exps + between(-745, -705)),
    ("exp2", lambda x: 2**x, exps + between(-1074, -1020)),
    ("exp_m1", mp.expm1, exps),
    ("sigmoid", lambda x: 1 / (1 + mp.exp(-x)), exps + between(-4, 0) + between(-745, -705, 4)),
    ("ln", mp.log, logs),
    ("log2", lambda x: mp.log(x, 2), logs),
    ("log10", mp.log10, logs),
    ("ln_1p", mp.log1p, between(-1, 1, 16) + scales(0, 60) + tiny),
    ("sin", mp.sin, angles),
    ("cos", mp.cos, angles),
    ("tan", mp.tan, angles),
    ("asin", mp.asin, arcs + tiny),
    ("acos", mp.acos, arcs),
    ("atan", mp.atan, between(0.9, 1.1) + between(-3, 3) + scales(0, 70) + tiny),
    ("sinh", mp.sinh, exps + between(710, 710.47, 2)),
    ("cosh", mp.cosh, exps + between(710, 710.47, 2)),
    ("tanh", mp.tanh, between(0.65, 0.75) + between(-3, 3) + between(3, 20) + tiny),
    ("cbrt", mp.cbrt, logs),
    ("erf", mp.erf, between(0.9, 1.1) + between(-6, 6, 16) + tiny),
]:
    for x in arguments:
        emit(name, f, x)

for x in logs:
    if x != 1:
        y = random.choice([-1, 1]) * random.uniform(600, 709) / math.log(x)
        emit("powf", mp.power, x, y)
        emit("powi", mp.power, -x, max(-(2**31), min(int(y), 2**31 - 1)))
for x in between(-3, 3, 16) + scales(-1060, 1020, 16):
    y = x * random.uniform(-3, 3)
    emit("atan2", mp.atan2, x, y)
    emit("hypot", mp.hypot, x, y)
for name, f, arguments in [
    ("asinh", mp.asinh, between(0.3, 0.45) + between(-3, 3) + scales(20, 62) + logs + tiny),
    ("acosh", mp.acosh, between(1, 1.2) + scales(0, 62) + [x for x in logs if x > 1]),
    ("atanh", mp.atanh, between(0.15, 0.27) + arcs + tiny),
]:
    for x in arguments:
        emit(name, f, x)

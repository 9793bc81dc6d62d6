"""Values of the shim's special functions: python3 special.py > special.txt (needs mpmath)."""

import mpmath as mp

mp.mp.prec = 1400


def erfc_inverse(y):
    return mp.erfinv(1 - y)


TINY = [1e-300, 1e-100, 1e-20, 1e-7, 0.003]
WITHIN_ONE = [*TINY, 0.11, 0.249, 0.26, 0.49, 0.5001, 0.6, 0.77, 0.9, 1 - 1e-9]
TURNS = [1e-300, 0.1, -0.26, 0.49999, 0.74, -1.0001, 1.3, 1.75, 123456.789, -(2.0**40) - 0.3]
FUNCTIONS = {
    "sinpi": (mp.sinpi, TURNS),
    "cospi": (mp.cospi, TURNS),
    "erfcx": (
        lambda x: mp.exp(x * x) * mp.erfc(x),
        [-26.1, -3.3, -0.2, 1e-9, 0.7, 4.1, 13.7, 24.9, 25.0, 31.0, 1e5, 1e100],
    ),
    "normcdf": (mp.ncdf, [-37.1, -20.3, -7.7, -1.5, -1.3, -0.1, 0.6, 3.3, 9.0]),
    "erfinv": (mp.erfinv, [*WITHIN_ONE, -0.3, -0.99]),
    "erfcinv": (erfc_inverse, [*WITHIN_ONE, 1.2, 1.51, 1.999]),
    "normcdfinv": (lambda p: -mp.sqrt(2) * erfc_inverse(2 * p), WITHIN_ONE),
}

for name, (function, arguments) in FUNCTIONS.items():
    for x in arguments:
        print(f"{name} {x!r} {float(function(mp.mpf(x)))!r}")

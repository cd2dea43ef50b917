"""Writes the polynomials of `devpick::math`: wgsl/src/library/f32_fits.wgsl and f64_fits.wgsl.

Each interpolates its function at Chebyshev's nodes, at the lowest degree whose error is below the type's rounding.
Needs mpmath.
"""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp

mp.mp.dps = 60
LIBRARY = Path(__file__).resolve().parent.parent / "wgsl/src/library"


@dataclass
class Fit:
    name: str
    meaning: str
    function: Callable[[Any], Any]
    low: float
    high: float
    # What an error of 1 in the fit makes of the result's relative error, at most.
    weight: float = 1.0
    # A series about the middle, where one about zero would cancel.
    is_centred: bool = False


def amplitude(order: int, square: Any) -> Any:
    x = 1 / mp.sqrt(square)
    return mp.sqrt(x) * mp.hypot(mp.besselj(order, x), mp.bessely(order, x))


def phase(order: int, square: Any) -> Any:
    x = 1 / mp.sqrt(square)
    return x * mp.arg(mp.hankel1(order, x) * mp.expj(mp.pi * (2 * order + 1) / 4 - x))


def stirling(square: Any) -> Any:
    x = 1 / mp.sqrt(square)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def of_square(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda square: function(mp.sqrt(square))


def scaled_erfc(w: Any) -> Any:
    x = 1 / w - 3
    return mp.erfc(x) * mp.exp(x * x) / w


def fits(is_double: bool) -> list[Fit]:
    erfc_end = 27.3 if is_double else 10.1
    both = [
        Fit("sine", "(sin r - r) / r^3, at x = r^2", of_square(lambda r: (mp.sin(r) - r) / r**3), 0, 2.89, 5),
        Fit("expm1", "(e^x - 1 - x) / x^2", lambda x: (mp.expm1(x) - x) / x**2, -1, 1.01, 1.6),
        Fit("erf", "erf(r) / r, at x = r^2", of_square(lambda r: mp.erf(r) / r), 0, 1, 1.2),
        Fit("erfc", "erfc(r) e^(r^2) / x, at x = 1 / (r + 3)", scaled_erfc, 1 / (erfc_end + 3), 1 / 3.5, 1.6, True),
        Fit(
            "gamma",
            "(gamma(1 + x) - 1) / (x (x - 1))",
            lambda x: (mp.gamma(1 + x) - 1) / (x * (x - 1)),
            0,
            1,
            0.3,
            True,
        ),
        Fit("lgamma_near_one", "ln gamma(1 + x) / x", lambda x: mp.loggamma(1 + x) / x, -0.5, 0.51, 4),
        Fit("lgamma_near_two", "ln gamma(2 + x) / x", lambda x: mp.loggamma(2 + x) / x, -0.5, 0.51, 4),
        Fit("stirling", "r times the rest of Stirling's series, at x = 1 / r^2", stirling, 0, 1 / 64, 0.125),
        Fit("j0", "(J0(r) - 1) / x, at x = r^2", of_square(lambda r: (mp.besselj(0, r) - 1) / r**2), 0, 25, 25, True),
        Fit("j1", "J1(r) / r, at x = r^2", of_square(lambda r: mp.besselj(1, r) / r), 0, 25, 5, True),
        Fit("j0_amplitude", "sqrt(r) |H0(r)|, at x = 1 / r^2", lambda x: amplitude(0, x), 0, 0.04, 0.5),
        Fit("j1_amplitude", "sqrt(r) |H1(r)|, at x = 1 / r^2", lambda x: amplitude(1, x), 0, 0.04, 0.5),
        Fit("j0_phase", "r (arg H0(r) - r + pi/4), at x = 1 / r^2", lambda x: phase(0, x), 0, 0.04, 0.07),
        Fit("j1_phase", "r (arg H1(r) - r + 3 pi/4), at x = 1 / r^2", lambda x: phase(1, x), 0, 0.04, 0.07),
    ]
    single = [
        Fit(
            "logarithm",
            "2 (atanh s - s) / s^3, at x = s^2",
            of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3),
            0,
            0.03,
            0.02,
        ),
        Fit("arctangent", "(atan t - t) / t^3, at x = t^2", of_square(lambda t: (mp.atan(t) - t) / t**3), 0, 1, 1.3),
    ]
    return both if is_double else both + single


def written(fit: Fit, is_double: bool) -> str:
    middle, tolerance = 0.0, 2.0 ** (-54 if is_double else -25) / fit.weight
    if fit.is_centred:
        middle = round((fit.low + fit.high) * 32) / 64
    for terms in range(2, 40):
        # Some of the quotients are 0 / 0 at an end.
        low, high = mp.mpf(fit.low) + 1e-12, mp.mpf(fit.high) - 1e-12
        coefficients = mp.chebyfit(lambda u: fit.function(u + middle), [low - middle, high - middle], terms)
        points = mp.linspace(low, high, 100)
        if all(abs(mp.polyval(coefficients, x - middle) - fit.function(x)) < tolerance for x in points):
            break
    else:
        raise ValueError(f"{fit.name} has no fit")
    numbers = [repr(float(it)) if is_double else f"{float(it):.8e}" for it in reversed(coefficients)]
    # A stand-in for the spaces at which no line should break.
    variable = "u" if middle else "x"
    series = f" +~{variable}~*~(".join(numbers[:-1]) + f" +~{variable}~*~{numbers[-1]}" + ")" * (terms - 2)
    lines = textwrap.wrap(
        f"return~{series};", 120, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False
    )
    shift = [f"    let u = x - {middle};"] if middle else []
    heading = [
        f"// {fit.meaning}, for {fit.low:.3g} <= x <= {fit.high:.3g}",
        f"fn {fit.name}_fit(x: Number) -> Number {{",
    ]
    return "\n".join(heading + shift + lines + ["}"]).replace("~", " ")


if __name__ == "__main__":
    for name in ["f32", "f64"]:
        functions = [written(fit, name == "f64") for fit in fits(name == "f64")]
        (LIBRARY / f"{name}_fits.wgsl").write_text("\n\n".join(["\n// Written by xtask/fits.py.", *functions]) + "\n")

"""`scipy.signal`: continuous linear systems, and Butterworth's filters."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import linalg, signal

from adc.library.numpy.linalg_spectral import eigenvalues
from adc.library.scipy.callbacks import found, moving
from adc.library.staging import is_opaque, original
from adc.specializer.registry import implements


def system_of(parts):  # type: ignore[no-untyped-def]  # pasted into generated files
    import scipy.signal

    return scipy.signal.lti(*parts)


class System:
    """Given as (numerator, denominator), or as (A, B, C, D)."""

    stands_for, export = signal.lti, staticmethod(system_of)

    def __init__(self, *parts: Any):
        self._parts = parts

    def __getattr__(self, name: str) -> Any:
        if name in ("A", "B", "C", "D") and len(self._parts) == 4:
            return np.atleast_2d(self._parts["ABCD".index(name)])
        if name in ("num", "den") and len(self._parts) == 2:
            num, den = [np.poly1d(part).c for part in self._parts]  # without leading zeros
            return (num if name == "num" else den) / den[0]
        if name == "poles":
            return np.roots(self.den) if len(self._parts) == 2 else eigenvalues(self.A)
        if name in _METHODS:
            return lambda *args, **options: _METHODS[name](self, *args, **options)
        return getattr(original(signal.lti, *self._parts), name)


def _is_other(system: Any) -> bool:
    return is_opaque(system) or not isinstance(system, System) and len(system) not in (2, 4)


def _register(cls: Any, *counts: int) -> None:
    @implements(cls)
    def make(*parts: Any) -> Any:
        return System(*parts) if len(parts) in counts else original(cls, *parts)


_register(signal.lti, 2, 4)
_register(signal.TransferFunction, 2)
_register(signal.StateSpace, 4)


@implements(signal.tf2ss)
def tf2ss(num: Any, den: Any) -> Any:
    num, den = np.atleast_1d(num), np.atleast_1d(den)
    if num.ndim != 1 or len(num) > len(den) or den[0] == 0 or len(den) < 2:
        raise ValueError("compiled code needs one proper transfer function, with no leading zero below")
    num, den = np.append(np.zeros(len(den) - len(num)), num) / den[0], den / den[0]
    return linalg.companion(den), np.eye(len(den) - 1, 1), (num[1:] - num[0] * den[1:])[None], num[:1, None]


def _matrices(system: Any) -> Any:
    parts = (system if isinstance(system, System) else System(*system))._parts
    return tf2ss(*parts) if len(parts) == 2 else tuple([np.atleast_2d(part) * 1.0 for part in parts])


@implements(signal.lsim)
def lsim(system: Any, U: Any, T: Any, X0: Any = None, interp: bool = True) -> Any:
    if _is_other(system):
        return original(signal.lsim, system, U, T, X0, interp)
    (a, b, c, d), t = _matrices(system), np.asarray(T) * 1.0
    (n, count), dt = b.shape, t[1] - t[0]
    if t[0] < 0 or not np.allclose(np.diff(t), dt):
        raise ValueError("Time steps must start at zero or later, and be equally spaced.")
    u = np.zeros((len(t), count)) if U is None or np.ndim(U) == 0 else np.reshape(U, (len(t), count))
    joint = np.eye(n + 2 * count, k=count)  # the state, the input, and the input's rise over a step
    joint[:n] = dt * np.hstack([a, b, 0 * b])
    move, x = linalg.expm(joint)[:n], np.zeros((len(t), n))
    if X0 is not None:
        x[0] = linalg.expm(a * t[0]) @ np.asarray(X0)
    pushes = np.hstack([u[:-1], np.diff(u, axis=0) * interp]) @ move[:, n:].T
    for k in range(len(t) - 1):
        x[k + 1] = move[:, :n] @ x[k] + pushes[k]
    return t, np.squeeze(x @ c.T + u @ d.T), np.squeeze(x)


def _times(system: Any, T: Any, N: Any) -> Any:
    if T is not None:
        return T
    slowest = np.min(np.abs(np.linalg.eigvals(_matrices(system)[0]).real))
    return np.linspace(0, 7 / (slowest or 1.0), 100 if N is None else N)


@implements(signal.step)
def step(system: Any, X0: Any = None, T: Any = None, N: Any = None) -> Any:
    if _is_other(system):
        return original(signal.step, system, X0, T, N)
    t = _times(system, T, N)
    return lsim(system, np.ones(len(t)), t, X0, False)[:2]


@implements(signal.impulse)
def impulse(system: Any, X0: Any = None, T: Any = None, N: Any = None) -> Any:
    if _is_other(system):
        return original(signal.impulse, system, X0, T, N)
    kick = np.ravel(_matrices(system)[1])
    return lsim(system, None, _times(system, T, N), kick if X0 is None else kick + np.ravel(X0), False)[:2]


@implements(signal.freqs)
def freqs(b: Any, a: Any, worN: Any = 200) -> Any:
    if worN is None or isinstance(worN, (int, np.integer)):
        return original(signal.freqs, b, a, worN)
    w = np.atleast_1d(worN)
    return w, np.polyval(np.atleast_1d(b), 1j * w) / np.polyval(np.atleast_1d(a), 1j * w)


@implements(signal.freqresp)
def freqresp(system: Any, w: Any = None) -> Any:
    if w is None or _is_other(system):
        return original(signal.freqresp, system, w)
    (a, b, c, d), w = _matrices(system), np.atleast_1d(w)
    if d.size != 1:
        raise ValueError("freqresp() requires a SISO (single input, single output) system.")
    return w, (c @ np.linalg.solve(1j * w[:, None, None] * np.eye(len(a)) - a, b) + d)[:, 0, 0]


@implements(signal.bode)
def bode(system: Any, w: Any = None) -> Any:
    if w is None or _is_other(system):
        return original(signal.bode, system, w)
    w, h = freqresp(system, w)
    return w, 20 * np.log10(np.abs(h)), np.degrees(np.unwrap(np.angle(h)))


_METHODS: dict[str, Any] = {
    "step": step,
    "impulse": impulse,
    "output": lsim,
    "freqresp": freqresp,
    "bode": bode,
}


@implements(signal.butter)
def butter(
    N: int, Wn: Any, btype: str = "low", analog: bool = False, output: str = "ba", fs: Any = None
) -> Any:
    answer = original(signal.butter, N, Wn, btype, analog, output, fs)
    if output != "ba":
        return answer
    edges = np.ravel(Wn) * 1.0
    edges = edges if analog else np.tan(math.pi * edges / (2 if fs is None else fs))
    # The low-pass prototype is read at upper(s) / lower(s), and a digital filter at s = (z - 1) / (z + 1).
    rise, fall = (np.array([1.0, 0]), np.array([0, 1.0])) if analog else (np.array([1.0, -1]), np.ones(2))
    upper, lower = rise, edges[0] * fall
    if len(edges) > 1:
        upper = np.convolve(rise, rise) + edges[0] * edges[1] * np.convolve(fall, fall)
        lower = (edges[1] - edges[0]) * np.convolve(rise, fall)
    if btype.lower() in ("high", "highpass", "hp", "h", "bandstop", "stop", "bs", "bands"):
        upper, lower = lower, upper
    b, a, weight = np.ones(1), np.ones(1), 1.0
    for k in range(N):
        weight *= math.cos(k * math.pi / (2 * N)) / math.sin((k + 1) * math.pi / (2 * N))
        b = np.convolve(b, lower)
        a = np.convolve(a, upper) + weight * b
    return tuple(
        [
            moving(found(answer[k], 1), (ours / a[0])[len(ours) - len(answer[k]) :])
            for k, ours in enumerate((b, a))
        ]
    )

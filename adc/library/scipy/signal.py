"""`scipy.signal`: linear filters."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import linalg, signal

from adc.library.staging import original, refuse
from adc.specializer.registry import implements


def _state_after(coefficients: Any, rows: Any, order: int) -> Any:
    """What the last `order` samples still have to add to the outputs that follow."""
    recent = np.concatenate([np.zeros((*rows.shape[:-1], order), rows.dtype), rows], -1)[
        ..., rows.shape[-1] :
    ]
    padded = np.concatenate([coefficients, np.zeros(2 * order, coefficients.dtype)])
    return recent @ padded[np.arange(order)[:, None][::-1] + np.arange(order) + 1]


@implements(signal.lfilter)
def lfilter(b: Any, a: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    b, a, rows = np.atleast_1d(b) * 1.0, np.atleast_1d(a) * 1.0, np.swapaxes(np.asarray(x) * 1.0, axis, -1)
    if b.ndim != 1 or a.ndim != 1 or a[0] == 0:
        raise ValueError("b and a must be vectors, and a[0] must not be zero")
    b, a, n, order = b / a[0], a / a[0], rows.shape[-1], max(len(a), len(b)) - 1
    lag = len(a) - 1
    padded = np.zeros((*rows.shape[:-1], lag + n + order), np.result_type(b, a, rows))
    if zi is not None:
        if np.shape(zi)[axis] != order:
            raise ValueError("Unexpected shape for zi")
        padded = padded.astype(np.result_type(padded, np.asarray(zi)))
        padded[..., lag : lag + order] = np.swapaxes(zi, axis, -1)
    for k in range(len(b)):
        padded[..., lag + k : lag + k + n] += b[k] * rows
    feedback = a[:0:-1]
    for k in range(n if lag else 0):
        padded[..., lag + k] -= padded[..., k : k + lag] @ feedback
    y = padded[..., lag : lag + n]
    if zi is None:
        return np.swapaxes(y, axis, -1).copy()
    state = padded[..., lag + n :] - _state_after(a, y, order)
    return np.swapaxes(y, axis, -1).copy(), np.swapaxes(state, axis, -1).copy()


@implements(signal.sosfilt)
def sosfilt(sos: Any, x: Any, axis: int = -1) -> Any:
    sos = np.atleast_2d(sos) * 1.0
    if sos.ndim != 2 or sos.shape[1] != 6:
        raise ValueError("sos array must be shape (n_sections, 6)")
    if np.any(sos[:, 3] != 1):
        raise ValueError("sos[:, 3] should be all ones")
    y = np.asarray(x, np.result_type(sos, np.asarray(x)))
    for section in sos:
        y = lfilter(section[:3], np.concatenate([np.ones(1, sos.dtype), section[4:]]), y, axis)
    return y


@implements(signal.freqz)
def freqz(b: Any, a: Any = 1, worN: Any = 512, whole: bool = False, *, fs: Any = 2 * math.pi) -> Any:
    b, a = np.atleast_1d(b), np.atleast_1d(a)
    if b.ndim != 1 or a.ndim != 1:
        refuse("`freqz` is not supported on stacks of filters", "Take them one by one, in a loop.")
    if worN is None or isinstance(worN, (int, np.integer)):
        w = np.linspace(0, fs if whole else fs / 2, 512 if worN is None else worN, endpoint=False)
    else:
        w = np.atleast_1d(worN) * 1.0
    delay = lambda count: np.exp(-2j * math.pi / fs * w[..., None] * np.arange(count))
    return w, (delay(len(b)) @ b) / (delay(len(a)) @ a)


@implements(signal.savgol_filter)
def savgol_filter(
    x: Any, window_length: int, polyorder: int, deriv: int = 0, delta: Any = 1.0, axis: int = -1
) -> Any:
    """Each point takes the polynomial fitted to the nearest whole window."""
    rows, half = np.swapaxes(np.asarray(x) * 1.0, axis, -1), window_length // 2
    n = rows.shape[-1]
    if not polyorder < window_length <= n:
        raise ValueError("window_length must exceed polyorder, and be at most the size of x")
    if window_length % 2 == 0:
        raise NotImplementedError("compiled savgol_filter needs an odd window_length")
    unit, degrees = max(half, 1), np.arange(polyorder + 1)
    t = (np.arange(window_length)[:, None] - half) / unit
    factors = np.prod(degrees - np.arange(deriv)[:, None], 0) / (unit * delta) ** deriv
    weights = (factors * t ** np.maximum(degrees - deriv, 0)) @ np.linalg.pinv(t**degrees)
    starts = np.clip(np.arange(n) - half, 0, n - window_length)
    windows = rows[..., starts[:, None] + np.arange(window_length)]
    return np.swapaxes(np.sum(windows * weights[np.arange(n) - starts], -1), axis, -1).astype(rows.dtype)


@implements(signal.cont2discrete)
def cont2discrete(system: Any, dt: Any, method: str = "zoh", alpha: Any = None) -> Any:
    if not isinstance(system, (tuple, list)) or len(system) != 4:
        return original(signal.cont2discrete, system, dt, method, alpha)
    a, b, c, d = [np.atleast_2d(each) for each in system]
    n = len(a)
    if method == "zoh":
        held = linalg.expm(dt * np.vstack([np.hstack([a, b]), np.zeros((b.shape[1], n + b.shape[1]))]))
        return held[:n, :n], held[:n, n:], c, d, dt
    shares = {"bilinear": 0.5, "tustin": 0.5, "euler": 0.0, "forward_diff": 0.0, "backward_diff": 1.0}
    if method not in shares:
        return original(signal.cont2discrete, system, dt, method, alpha)
    inverse = np.linalg.inv(np.eye(n) - shares[method] * dt * a)
    b = inverse @ (dt * b)
    return (
        inverse @ (np.eye(n) + (1 - shares[method]) * dt * a),
        b,
        c @ inverse,
        d + shares[method] * c @ b,
        dt,
    )

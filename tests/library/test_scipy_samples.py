"""Values and first derivatives of the larger tools, against SciPy and finite differences.

Each sample is a function of a number, a vector and a matrix that all move together. Those that are slow to
compile run only with ADC_THOROUGH=1, which also adds the native back end.
"""

import os
import statistics

import numpy as np
import pytest
from numpy import polynomial
from scipy import (
    fft,
    fftpack,
    integrate,
    interpolate,
    linalg,
    ndimage,
    optimize,
    signal,
    sparse,
    spatial,
    special,
    stats,
)
from scipy.sparse import linalg as solvers
from scipy.spatial import distance
from scipy.spatial.transform import Rotation

import adc
from tests.library.cases import floats
from tests.oracle import assert_same, differences, score

THOROUGH = os.environ.get("ADC_THOROUGH") == "1"
X, M, POINTS = np.linspace(0.1, 2, 8), floats(8, 8, low=0.5, high=2), floats(8, 3, low=0, high=2)
TABLE, SMOOTH = interpolate.interp1d(X, X**4, "cubic"), interpolate.UnivariateSpline(X, X**4)
TREE, MASKED = spatial.KDTree(POINTS), np.ma.masked_greater(M, 1.7)
TIGHT = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15}


def each(module, names, call):
    """A sample for each of these functions."""
    bind = lambda f: lambda p, y, a: call(f, p, y, a)
    return [pytest.param(bind(getattr(module, name)), id=name) for name in names.split()]


def chain(p):
    return sparse.diags_array([-p, 3.0, -p], offsets=[-1, 0, 1], shape=(8, 8))


def turned(p):
    return Rotation.from_euler("ZXZ", [p, 1, 2]) * Rotation.from_rotvec([0, p - 0.7, 0]).inv()


def falling(p):
    def ground(t, y):
        return y[0]

    ground.terminal = True
    s = integrate.solve_ivp(lambda t, y: [y[1], -p], (0, 9), [1, p], "Radau", events=ground, rtol=1e-10)
    return s.t_events[0], s.y_events[0]


QUICK = [
    *each(
        special, "airy cosdg sindg ellipe ellipk erfi exp10 fresnel sici spence wofz", lambda f, p, y, a: f(p)
    ),
    *each(special, "ellipeinc ellipkinc", lambda f, p, y, a: f(y, p)),
    *each(special, "expn hyp0f1 hankel1 hankel2 jvp yvp ivp kvp", lambda f, p, y, a: f(2, y + 1)),
    lambda p, y, a: (special.hyp1f1(1, 2, p), special.hyp2f1(1, 2, 4, p), special.lambertw(y)),
    lambda p, y, a: (special.voigt_profile(70 * X - 20, p, y), special.voigt_profile(X, 0.0, p)),
    *each(stats, "hmean iqr median_abs_deviation rankdata sem variation", lambda f, p, y, a: f(y)),
    *each(
        distance,
        "cityblock correlation euclidean minkowski sqeuclidean",
        lambda f, p, y, a: float(f(y, a[0])),
    ),
    lambda p, y, a: (distance.squareform(y[:6]), distance.mahalanobis(X, y, a @ a.T)),
    lambda p, y, a: (TABLE(y), SMOOTH(p, 1)),
    lambda p, y, a: interpolate.PchipInterpolator(X, a, 1)([0.3, p]),
    lambda p, y, a: ndimage.gaussian_filter1d(y, p, order=1),
    lambda p, y, a: ndimage.map_coordinates(a, [4 * y - 1.1, 3 * y], order=1, mode="mirror"),
    *each(signal, "convolve fftconvolve", lambda f, p, y, a: f(y, a[0, :3], "same")),
    lambda p, y, a: turned(p).apply(POINTS),
    lambda p, y, a: TREE.query(POINTS * p, 2),
    lambda p, y, a: polynomial.Polynomial(y[:3], [0, p]).deriv()(X),
    lambda p, y, a: (np.poly1d(y[:2]) * np.poly1d(np.poly([p, 2])) - 1)(X),
    lambda p, y, a: (((MASKED - a) ** 2).mean(0).filled(0), np.amax(MASKED * p) - np.amin(MASKED * p)),
    lambda p, y, a: (statistics.NormalDist(p, 2 * p) + 1).inv_cdf(p),
]
SLOW = [
    lambda p, y, a: falling(p),
    lambda p, y, a: (
        integrate.solve_ivp(lambda t, z: 1j * p * z, (0, 2), [1 + 0j], t_eval=y, rtol=1e-11, atol=1e-13).y
    ),
    lambda p, y, a: integrate.solve_bvp(
        lambda t, u: np.vstack([u[1], -p * u[0]]),
        lambda a, b: np.array([a[0], b[0] - 1]),
        X,
        0 * a[:2],
        tol=1e-8,
    ).sol(p),
    lambda p, y, a: integrate.quad_vec(lambda t: np.sin(y * t), 0, p)[0],
    lambda p, y, a: integrate.dblquad(lambda v, u: np.exp(-p * u * v), 0, p, 0, lambda u: u + p)[0],
    lambda p, y, a: (
        optimize.least_squares(lambda v: v[0] * X + v[1] - y, [1, 1], loss="soft_l1", **TIGHT).cost
    ),
    lambda p, y, a: optimize.leastsq(lambda v: v * X - y, [1.0], Dfun=lambda v: X[:, None])[0],
    lambda p, y, a: (optimize.nnls(a[:, :3], y), optimize.lsq_linear(a[:, :2], y, (0, 1), method="bvls").x),
    lambda p, y, a: optimize.linprog([-p, -1], [[1, 2 * p], [3, 1]], [4, 6 * p]).x,
    lambda p, y, a: (
        a[optimize.linear_sum_assignment(a)],
        float(optimize.toms748(lambda x: x * x - p, 0, 2)),
    ),
    lambda p, y, a: (
        optimize.minimize(
            np.sum,
            [-0.5, -0.3],
            tol=1e-14,
            constraints=[
                optimize.NonlinearConstraint(lambda v: v @ v, 0, p),
                optimize.LinearConstraint([1, -2], 0, 0),
            ],
        ).fun
    ),
    *each(
        special,
        "eval_chebyt eval_chebyu eval_hermite eval_hermitenorm eval_laguerre",
        lambda f, p, y, a: f(3, y),
    ),
    *each(
        special, "eval_legendre spherical_jn spherical_yn", lambda f, p, y, a: f(np.arange(8) // 3, y + 0.3)
    ),
    *each(special, "eval_gegenbauer eval_genlaguerre", lambda f, p, y, a: f(3, p, y)),
    *each(special, "chebyt chebyu hermite hermitenorm laguerre legendre", lambda f, p, y, a: f(3)(y)),
    *each(special, "gegenbauer genlaguerre", lambda f, p, y, a: f(3, p)(y)),
    lambda p, y, a: special.lpmv([-2, -1, 0, 3], 2, p),
    *(
        each(special, "sph_harm_y", lambda f, p, y, a: f(3, -1, y, p))
        if hasattr(special, "sph_harm_y")
        else ()
    ),
    *each(stats, "rayleigh gumbel_l maxwell", lambda f, p, y, a: (f.pdf(y, 0.3, p), f.cdf(y), f.interval(p))),
    *each(
        stats,
        "genextreme genpareto",
        lambda f, p, y, a: [(f.pdf(y, c), f.sf(y, c), f.isf(p, c)) for c in (p, -p, p - 0.7)],
    ),
    lambda p, y, a: (stats.f.pdf(y, p, 4), stats.f.sf(y, 3, 4), stats.f.ppf(p, 3, 4), stats.f.isf(p, 3, 4)),
    lambda p, y, a: [
        (d.pdf(y), d.sf(y), d.median()) for d in (stats.truncnorm(p, np.inf), stats.truncnorm(-1, p))
    ],
    lambda p, y, a: (tuple(stats.linregress(X, y)), stats.moment(a, 3), stats.trim_mean(y, 0.2)),
    lambda p, y, a: (stats.gaussian_kde(a[:2], "silverman", y)(a[2:4]), stats.gaussian_kde(y)(p)),
    *each(stats, "ttest_ind ttest_rel", lambda f, p, y, a: tuple(f(X, y))),
    lambda p, y, a: tuple(stats.ttest_1samp(y, p)),
    *each(linalg, "cosm sinm", lambda f, p, y, a: f(a / 4)),
    *each(linalg, "eigh_tridiagonal eigvalsh_tridiagonal", lambda f, p, y, a: f(y, a[0, 1:])),
    lambda p, y, a: (linalg.companion(y), linalg.pinvh(a), linalg.solve_toeplitz(y[::-1] ** 3, X)),
    lambda p, y, a: (
        linalg.solveh_banded([y / 9, y + 2], X),
        linalg.orthogonal_procrustes(a[:, :2], a[:, 2:4]),
    ),
    lambda p, y, a: linalg.fractional_matrix_power(a @ a.T + np.eye(8), p),
    *each(fft, "dst idst dctn idctn dstn idstn", lambda f, p, y, a: (f(a), f(y, 3, norm="ortho"))),
    lambda p, y, a: (fft.idst(y, 1), fftpack.ifft(y), fftpack.idct(y)),
    *each(
        signal, "convolve2d correlate2d", lambda f, p, y, a: (f(a, a[:2, :3], "same", "symm"), f(a, a[:2]))
    ),
    *each(signal, "detrend hilbert medfilt periodogram", lambda f, p, y, a: f(y)),
    lambda p, y, a: (signal.welch(np.tile(y, 3), p, nperseg=6), y[signal.find_peaks(np.sin(5 * y))[0]]),
    lambda p, y, a: signal.filtfilt(*signal.butter(2, [0.1, p], "band"), a.ravel()),
    lambda p, y, a: signal.sosfiltfilt(signal.butter(3, 0.3, output="sos"), a.ravel()),
    lambda p, y, a: (signal.step(signal.lti([1], [1, p, 1])), signal.impulse(([1, p], [1, p, 1]), T=X - 0.1)),
    lambda p, y, a: signal.lsim(signal.StateSpace(*signal.tf2ss([1], [1, p, 1])), y, X - 0.1),
    *each(signal, "bode freqresp", lambda f, p, y, a: f(signal.TransferFunction([1], [1, p, 1]), X)),
    lambda p, y, a: signal.freqs([1], [1, p, 1], X),
    *each(
        interpolate,
        "Akima1DInterpolator InterpolatedUnivariateSpline make_interp_spline",
        lambda f, p, y, a: f(X, y).antiderivative()(p),
    ),
    lambda p, y, a: [
        interpolate.interp1d(X, a, kind)(p) for kind in ("linear", "quadratic", "previous", "nearest")
    ],
    lambda p, y, a: (interpolate.CubicHermiteSpline(X, y, y)(p), interpolate.pchip_interpolate(X, y, p)),
    lambda p, y, a: interpolate.CubicSpline(X, np.append(y[1:], y[1]), bc_type="periodic").integrate(-3, p),
    lambda p, y, a: (
        interpolate.BSpline(np.arange(12), y, 3)(4 + p),
        interpolate.splev(p, interpolate.splrep(X, y), 1),
    ),
    lambda p, y, a: (interpolate.RectBivariateSpline(X, X, a)(p, y), interpolate.interpn((X, X), a, [p, 1])),
    *each(
        ndimage, "gaussian_filter gaussian_gradient_magnitude gaussian_laplace", lambda f, p, y, a: f(a, p)
    ),
    *each(
        ndimage,
        "maximum_filter median_filter minimum_filter uniform_filter uniform_filter1d",
        lambda f, p, y, a: f(a, 4),
    ),
    *each(ndimage, "center_of_mass laplace prewitt sobel", lambda f, p, y, a: f(a)),
    *each(
        ndimage, "convolve1d correlate1d", lambda f, p, y, a: f(a, y[:4], mode="constant", cval=p, origin=1)
    ),
    *each(ndimage, "shift zoom rotate", lambda f, p, y, a: f(a, 2 * p)),
    lambda p, y, a: ndimage.affine_transform(a, a[:2, :2] / 2, p, mode="nearest"),
    lambda p, y, a: [turned(p).as_euler(axes) for axes in ("xyz", "ZYX", "ZYZ")],
    lambda p, y, a: (Rotation.from_matrix(turned(p).as_matrix() + p / 99).as_quat(), turned(p).as_rotvec()),
    lambda p, y, a: spatial.cKDTree(POINTS**p, boxsize=3).query(POINTS / 3)[0],
    lambda p, y, a: spatial.distance_matrix(a, M),
    *each(
        polynomial,
        "Chebyshev Hermite HermiteE Laguerre Legendre",
        lambda f, p, y, a: f.fit(X, y, 3).integ().convert().coef,
    ),
    *each(
        np.ma,
        "masked_equal masked_greater masked_greater_equal masked_less masked_less_equal",
        lambda f, p, y, a: f(y, 1.0).std(),
    ),
    lambda p, y, a: np.ma.compressed(np.ma.masked_where(np.ma.getmaskarray(MASKED), np.ma.masked_invalid(a))),
    lambda p, y, a: (
        np.ma.masked_not_equal(0 * y, 0).sum(),
        np.ma.average(np.ma.log(MASKED - p), weights=a),
    ),
    *each(
        sparse,
        "bsr_array bsr_matrix coo_array coo_matrix csc_matrix csr_array dia_array dia_matrix",
        lambda f, p, y, a: (f(a) * f(M)).toarray(),
    ),
    *each(sparse, "dok_array dok_matrix lil_array", lambda f, p, y, a: f(a)[1:3, [0, 5, 0]].toarray()),
    *each(
        sparse,
        "bmat block_array",
        lambda f, p, y, a: f([[chain(p), None], [a, sparse.eye_array(8)]]).toarray(),
    ),
    lambda p, y, a: (
        sparse.kronsum(chain(p), sparse.spdiags(a[:2], [0, 1], 8, 8)).diagonal(1),
        sparse.issparse(a),
    ),
    *each(solvers, "bicg bicgstab cg cgs gmres lgmres minres", lambda f, p, y, a: f(chain(p), y, rtol=1e-14)),
    lambda p, y, a: solvers.eigsh(chain(p) + sparse.diags(y), 2, return_eigenvectors=False),
    lambda p, y, a: (
        solvers.expm_multiply(chain(p).tocsc(), y),
        solvers.factorized(1j * chain(p).tocsc())(y),
    ),
]


@pytest.mark.filterwarnings("ignore:.*keeps being recompiled")
@pytest.mark.parametrize("backend", ["python", "native"] if THOROUGH else ["python"])
@pytest.mark.parametrize("sample", QUICK + SLOW if THOROUGH else QUICK)
def test_sample(sample, backend):
    def f(p):
        result = sample(p, X**p, M**p)
        return score(result), result

    (_, value), slope = adc.value_and_grad(f, has_aux=True, backend=backend)(0.7)
    assert_same(value, f(0.7)[1], 1e-8, 1e-10)
    assert slope == pytest.approx(differences(lambda e: f(0.7 + e)[0], 1e-4)[0], 1e-5, 1e-6)

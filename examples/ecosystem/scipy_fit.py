"""Derivatives go straight into SciPy's solvers."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit, least_squares, minimize

import adc


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def decay(t, height, rate):
    return height * np.exp(-rate * t)


def residuals(p, t, y):
    return decay(t, p[0], p[1]) - y


@adc.jit
def decay_slopes(t, height, rate):
    return np.column_stack(adc.jacfwd(decay, ("height", "rate"))(t, height, rate))


def robertson(t, y):
    """A stiff chemical reaction."""
    slow, fast = 0.04 * y[0] - 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
    return np.array([-slow, slow - fast, fast])


def main():
    start, gradient = np.zeros(4), adc.grad(rosenbrock)
    t = np.linspace(0, 2, 20)
    y = decay(t, 3.0, 1.5)
    return {
        "BFGS": minimize(adc.value_and_grad(rosenbrock), start, jac=True).x,
        "hess": minimize(
            rosenbrock, start, method="trust-exact", jac=gradient, hess=adc.hessian(rosenbrock)
        ).x,
        "hessp": minimize(
            rosenbrock, start, method="trust-ncg", jac=gradient, hessp=lambda x, v: adc.hvp(rosenbrock, x, v)
        ).x,
        "least_squares": least_squares(residuals, [1, 1], adc.jacobian(residuals), args=(t, y)).x,
        "curve_fit": curve_fit(adc.jit(decay), t, y, jac=decay_slopes)[0],
        "solve_ivp": solve_ivp(
            adc.jit(robertson), (0, 40), [1, 0, 0], method="BDF", jac=adc.jacobian(robertson, "y"), rtol=1e-6
        ).y[:, -1],
    }


if __name__ == "__main__":
    for solver, solution in main().items():
        print(solver, solution)

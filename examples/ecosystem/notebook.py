"""Cells for Jupyter or IPython."""

# %%
import adc


def potential(x):
    return x**3


def energy(x):
    return 2 * potential(x)


force = adc.grad(energy)
force(2.0)  # 24.0


# %% Redefine the helper, and the next call sees it.
def potential(x):  # noqa: F811
    return x**2 if x > 0 else -x


force(2.0)  # 8.0

# %% This displays highlighted.
adc.source(force, 2.0)

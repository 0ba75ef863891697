"""The sources of the golden files beside this one."""

import math

import numpy as np

RATE = 0.05


def call_price(spot, strike, volatility, expiry):
    spread = volatility * math.sqrt(expiry)
    d1 = (math.log(spot / strike) + RATE * expiry) / spread + spread / 2
    d2 = d1 - spread
    discount = math.exp(-RATE * expiry)
    return spot * normal_cdf(d1) - strike * discount * normal_cdf(d2)


def normal_cdf(x):
    return 0.5 * math.erfc(-x / math.sqrt(2))


def ridge(w, features, targets, penalty=0.1):
    error = features @ w - targets
    return np.mean(error**2) + penalty * (w @ w)


def logistic_map(x, growth, steps: int):
    for _ in range(steps):
        x = growth * x * (1 - x)
    return x

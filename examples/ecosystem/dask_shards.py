"""A sharded likelihood's gradient and a multi-start fit, on a local cluster of processes."""

import math

import numpy as np
from distributed import Client
from scipy.optimize import minimize

import adc


@adc.value_and_grad
def cost(theta, shard):
    """Minus the log likelihood of a normal distribution."""
    mean, log_sd = theta
    return sum(0.5 * ((x - mean) / math.exp(log_sd)) ** 2 + log_sd for x in shard)


def fit(objective, start, data):
    return minimize(objective, start, args=(data,), jac=True, method="L-BFGS-B")


def main(client):
    data = np.random.default_rng(0).normal(2.0, 0.5, 4000)
    shards = client.scatter(np.split(data, 4))
    parts = client.gather([client.submit(cost, np.zeros(2), shard) for shard in shards])
    print("gradient", *sum(gradient for _, gradient in parts).round(2))

    fits = client.gather([client.submit(fit, cost, np.array([mean, 0.0]), data) for mean in (-1, 1, 3, 5)])
    mean, log_sd = min(fits, key=lambda result: result.fun).x
    print(f"mean {mean:.1f} sd {math.exp(log_sd):.1f}")


if __name__ == "__main__":
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        main(client)

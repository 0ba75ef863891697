"""The prediction loss of a stack of LSTM layers with diagonal weights."""

import numpy as np

from adc import grad, jit


def sigmoid(x):
    return 1.0 / (1.0 + np.exp(-x))


def layer(weights, biases, hidden, cell, u):
    forget = sigmoid(u * weights[0] + biases[0])
    admit = sigmoid(hidden * weights[1] + biases[1])
    emit = sigmoid(u * weights[2] + biases[2])
    cell = cell * forget + admit * np.tanh(hidden * weights[3] + biases[3])
    return emit * np.tanh(cell), cell


def loss(main, extra, state, sequence):
    hidden, cell = state[0::2].copy(), state[1::2].copy()
    total = 0.0
    for t in range(len(sequence) - 1):
        u = sequence[t] * extra[0]
        for j in range(len(main)):
            hidden[j], cell[j] = layer(main[j, 0], main[j, 1], hidden[j], cell[j], u)
            u = hidden[j]
        y = u * extra[1] + extra[2]
        total += np.sum(sequence[t + 1] * (y - np.log(2.0 + np.sum(np.exp(y)))))
    return -total / sequence[1:].size


def arguments(main_params, extra_params, state, sequence):
    main = np.array(main_params, float).reshape(len(state) // 2, 2, 4, -1)
    return main, np.array(extra_params, float), np.array(state, float), np.array(sequence, float)


def report(function, result):
    return np.concatenate([part.ravel() for part in result]) if function == "jacobian" else result


FUNCTIONS = {"objective": jit(loss), "jacobian": grad(loss, argnums=(0, 1))}

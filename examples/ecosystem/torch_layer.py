"""Trains a PyTorch parameter through an adc function."""

import torch

from adc.interop import to_torch
from examples.ecosystem.pendulum import final_angle


def main():
    swing, state = to_torch(final_angle), torch.tensor([1.0, 0.0])
    damping = torch.nn.Parameter(torch.tensor(0.1))
    optimiser = torch.optim.SGD([damping], lr=1.0)
    for _ in range(40):
        optimiser.zero_grad()
        ((swing(state, damping) - final_angle((1.0, 0.0), 0.5)) ** 2).backward()
        optimiser.step()
    return damping.item()


if __name__ == "__main__":
    print(main())

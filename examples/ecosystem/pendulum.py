"""A loop of scalar steps: slow in a tensor library, and one fast operation through adc."""

import math


def final_angle(state, damping, steps=200):
    angle, speed = state
    for _ in range(steps):
        speed -= 0.01 * (math.sin(angle) + damping * speed)
        angle += 0.01 * speed
    return angle

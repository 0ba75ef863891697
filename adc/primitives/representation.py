"""Elementwise operations on how numbers are stored, and on the divisors of ints."""

from adc.primitives.arithmetic import elementwise

EXPONENT = elementwise("exponent", "np.frexp({0})[1]", dtype="int32", costly=True)
NEXTAFTER = elementwise("nextafter", "np.nextafter({0}, {1})", "", lambda y, a, b: 1, None, costly=True)
SPACING = elementwise("spacing", "np.spacing({0})", costly=True)
GCD = elementwise("gcd", "np.gcd({0}, {1})", costly=True, commutative=True)

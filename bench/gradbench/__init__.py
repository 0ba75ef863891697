"""adc as a tool for GradBench, the public benchmark of automatic differentiation."""

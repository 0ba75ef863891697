"""From IR on arrays and lists to IR on scalars and flat buffers, with loops fused and memory managed."""

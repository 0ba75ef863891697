"""Arguments and results are numbers, arrays or nested tuples of them."""


def map_leaves(f, first, *others):
    if isinstance(first, tuple):
        return tuple(map_leaves(f, *parts) for parts in zip(first, *others, strict=True))
    return f(first, *others)


def leaves(structure):
    if isinstance(structure, tuple):
        return [leaf for part in structure for leaf in leaves(part)]
    return [structure]

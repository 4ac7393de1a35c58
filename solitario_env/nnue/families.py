"""Sparse features: each is true or false, and is known by the index of its row of weights.

A *family* has one feature for each combination of the values of its parts. Stored networks depend
on the numbering, so a feature set never changes: other features make another set.
"""

import hashlib
from math import prod

from solitario_env.jit import Array, inlined
from solitario_env.jit.bits import index

#: The index of its first feature, and then how many values each part can have.
Family = tuple[int, ...]


class FeatureSet:
    """Families, numbered one after another. Together they index one table of weights."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.size = 0
        self.families: list[Family] = []

    def family(self, **parts: int) -> Family:
        """Add a family. Each keyword names a part, and gives its number of values."""
        self.families.append((self.size, *parts.values()))
        self.size += prod(parts.values())
        return self.families[-1]


def digest(*sets: FeatureSet) -> str:
    """A hash of the feature sets that a network reads, for its weight file."""
    return hashlib.sha256(str([(s.name, s.families) for s in sets]).encode()).hexdigest()[:16]


@inlined
def feature_index(family: Family, values: tuple[int, ...]) -> int:
    """The index for one value of each part. A value that is too large counts as the largest."""
    number = 0
    for part in range(len(values)):
        number = number * family[part + 1] + min(values[part], family[part + 1] - 1)
    return family[0] + number


@inlined
def append(features: Array, size: int, family: Family, *values: int) -> int:
    """Add a feature to a list of `size` features, and return the new size."""
    features[index(size)] = feature_index(family, values)
    return size + 1

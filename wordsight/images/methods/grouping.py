"""From compared pairs of pictures to groups of copies."""

from collections import defaultdict
from collections.abc import Mapping

CLEARLY_DIFFERENT = 1.5
"""Times the tolerance."""


def groups(differences: Mapping[tuple[int, int], float], tolerance: float) -> list[list[int]]:
    """The most alike are joined first, and never two groups that hold a clearly different pair.

    Otherwise a thumbnail too small to show a label would join all the products that differ only in it.
    """
    unlike = defaultdict(set)
    for (first, second), difference in differences.items():
        if difference > CLEARLY_DIFFERENT * tolerance:
            unlike[first].add(second)
            unlike[second].add(first)
    group_of: dict[int, set[int]] = {}
    for pair in sorted((pair for pair in differences if differences[pair] <= tolerance), key=differences.__getitem__):
        small, large = sorted((group_of.setdefault(picture, {picture}) for picture in pair), key=len)
        if small is not large and all(large.isdisjoint(unlike[picture]) for picture in small):
            large |= small
            group_of |= dict.fromkeys(small, large)
    return sorted(
        sorted(group) for group in {id(group): group for group in group_of.values()}.values() if len(group) > 1
    )

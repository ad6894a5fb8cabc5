"""Measures over image sets (Glavaš, Vulić and Ponzetto, 2017, section 3). A set is [images, d]."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from wordsight.encoders.arrays import Floats, unit
from wordsight.words.methods.cosine import cosines

Sets = Sequence[Floats]
Measure = Callable[[Sets, Sets], Floats]
"""n sets and m sets -> the [n, m] similarities between them."""


def _over_images(first: Sets, second: Sets, measure: Callable[[Floats], float]) -> Floats:
    """Apply `measure` to the cosines between the images of every two sets."""
    images = unit(np.concatenate(second))
    ends = np.cumsum([len(own) for own in second[:-1]], dtype=int)
    rows = [[measure(block) for block in np.split(unit(own) @ images.T, ends, axis=1)] for own in first]
    return np.array(rows, np.float32)


def avg_max(first: Sets, second: Sets) -> Floats:
    """Each image's best match in the other set, averaged; then both directions averaged, to be symmetric."""
    return _over_images(first, second, lambda block: (block.max(axis=0).mean() + block.max(axis=1).mean()) / 2)


def max_max(first: Sets, second: Sets) -> Floats:
    """The cosine of the two closest images."""
    return _over_images(first, second, lambda block: block.max())


def sim_avg(first: Sets, second: Sets) -> Floats:
    """The cosine of the sets' means."""
    return cosines(*(np.array([images.mean(axis=0) for images in side]) for side in (first, second)))


def sim_max(first: Sets, second: Sets) -> Floats:
    """The cosine of the sets' element-wise maxima."""
    return cosines(*(np.array([images.max(axis=0) for images in side]) for side in (first, second)))


def dispersion(images: Floats) -> float:
    """The mean cosine distance over all pairs of images. One image shows no agreement, so it counts as 1."""
    count = len(images)
    if count < 2:
        return 1.0
    total = unit(images).sum(axis=0, dtype=np.float64)
    return max(0.0, float(1 - (total @ total - count) / (count * (count - 1))))


def largest_cluster(images: Floats) -> NDArray[np.intp]:
    """Positions of the largest group under average linkage, cut at the set's own dispersion.

    The cut adapts to the extractor and the word: groups merge while they are closer than the average pair.
    Between groups of one size, the one with the earliest image wins, since sources list their best first.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(images) < 3:
        return np.arange(len(images))
    distances = np.maximum(1 - cosines(images, images), 0)[np.triu_indices(len(images), 1)]
    groups = fcluster(linkage(distances, "average"), dispersion(images) + 1e-6, "distance")
    return np.flatnonzero(groups == groups[np.bincount(groups)[groups].argmax()])

"""Whether networks run on a GPU."""

import ctypes
import re
import sys
import warnings
from functools import cache
from typing import NamedTuple

from wordsight.errors import BadInput
from wordsight.settings import Settings


class Gpu(NamedTuple):
    name: str
    capability: int
    """As in CUDA's names: 75 for `sm_75`."""
    least_capability: int
    """The oldest that this PyTorch has code for."""

    @property
    def fault(self) -> str | None:
        if self.capability >= self.least_capability:
            return None
        return (
            f"the {self.name} (sm_{self.capability}) is too old for this PyTorch (sm_{self.least_capability} or later)"
        )


def uses_cuda(settings: Settings) -> bool:
    if settings.device == "cpu":
        return False
    gpu = find_gpu()
    if gpu and not gpu.fault:
        return True
    if settings.device == "cuda":
        raise BadInput(f"WORDSIGHT_DEVICE is cuda, but {gpu.fault if gpu else 'PyTorch finds no GPU'}")
    if gpu:
        say_once(f"wordsight: using the CPU, since {gpu.fault}")
    return False


@cache
def find_gpu() -> Gpu | None:
    if not _has_driver():  # Asked first, since importing PyTorch takes seconds.
        return None
    import torch

    if not torch.cuda.is_available():
        return None
    with warnings.catch_warnings(action="ignore"):  # PyTorch's own account of an old card runs to many lines.
        card = torch.cuda.get_device_properties(0)
    built_for = [int(number) for number in re.findall(r"_(\d+)", " ".join(torch.cuda.get_arch_list()))]
    return Gpu(card.name, card.major * 10 + card.minor, min(built_for, default=0))


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


@cache
def say_once(line: str) -> None:
    print(line, file=sys.stderr, flush=True)

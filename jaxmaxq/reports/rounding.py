"""Numbers for a page's JSON, which should be short and cannot hold NaN or infinity."""

import math

import numpy as np
from numpy.typing import ArrayLike


def short(number: float) -> float | None:
    return float(f"{number:.6g}") if math.isfinite(number) else None


def rounded(numbers: ArrayLike) -> list[float | None]:
    return list(map(short, np.ravel(numbers).tolist()))

"""Turn what readers pass into clean numbers, or say what is wrong with it."""

import math
import numbers
import re
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Number = float | Fraction
Seed = int | np.random.Generator | None

# Past this a float no longer holds every whole number.
MAX_COUNT = 2**53


def require(
    allowed: ArrayLike, values: NDArray[Any], name: str, rule: str, offset: int = 0
) -> None:
    """Raise ValueError naming the first of `values` that is not `allowed`."""
    if np.all(allowed):
        return
    first = int(np.argmin(allowed))
    value = values.flat[first]
    shown = "missing (NaN)" if value != value else str(value)
    index = tuple(map(int, np.unravel_index(first, values.shape)))
    position = index[0] + offset if len(index) == 1 else index
    subject = f"the value at position {position}" if index else "it"
    raise ValueError(f"{name} must be {rule}, but {subject} is {shown}")


def as_numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    """Integers or floats of any shape, with NaN for missing; may share memory."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(values.mask, None, values.data)  # type: ignore[call-overload]
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(
            f"{name} must be numbers, not rows of unequal length"
        ) from None
    if array.dtype in (np.float16, np.float32):
        return _widen(array)
    if array.dtype.kind in "iuf":
        return array
    if array.dtype.kind == "b":
        return array.astype(np.int64)
    if array.dtype.kind not in "OUS":
        raise TypeError(f"{name} must be real numbers, not {array.dtype}")
    # One word in a list turns all its numbers into text, so start from the list.
    items = np.asarray(values, dtype=object)
    converted = np.empty(items.shape)
    for position, item in enumerate(items.flat):
        if item is None or type(item).__name__ == "NAType":
            converted.flat[position] = np.nan
        elif isinstance(item, numbers.Real | Decimal | np.bool_):
            converted.flat[position] = _to_float(item)
        else:
            raise TypeError(_not_a_number(items, position, name))
    return converted


def _widen(array: NDArray[Any]) -> Floats:
    """Short floats as the decimals they stand for, so that their 0.1 ties with 0.1."""
    wide, digits = array.astype(np.float64), np.finfo(array.dtype).precision
    if np.array_equal(array, np.rint(array)):
        return wide  # whole numbers are their own decimals, and the search is slow
    with np.errstate(all="ignore"):
        places = digits - np.floor(np.log10(np.abs(wide)))
        for scale in 10**places, 10 ** (places - 1):
            decimal = np.round(wide * scale) / scale
            fits = (decimal.astype(array.dtype) == array) & (scale >= 1)
            wide = np.where(fits, decimal, wide)
    return wide


def _to_float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _not_a_number(items: NDArray[Any], position: int, name: str) -> str:
    if not isinstance(items.flat[position], str):
        return f"{name} must be numbers, not {type(items.flat[position]).__name__}"
    # One stray cell makes pandas read a whole column as text. It is seldom plain
    # digits, and most likely has the rarest pattern of the rest.
    patterns = {
        i: re.sub(r"\d+", "0", item.strip().removeprefix("-"))
        for i, item in enumerate(items.flat)
        if isinstance(item, str)
    }
    times = Counter(patterns.values())
    oddest = min(times, key=lambda p: (p == "0", "0" in p, times[p], -len(p)))
    position = next(i for i, pattern in patterns.items() if pattern == oddest)
    return (
        f"{name} must be numbers, but the value at position {position} is the text "
        f"{items.flat[position]!r}; if it comes from a file, check that cell and the "
        "file's decimal and thousands marks"
    )


def as_column(values: ArrayLike, name: str) -> NDArray[Any]:
    """`as_numbers` for a column: one dimension and at least one value."""
    array = as_numbers(values, name)
    if array.ndim != 1:
        raise ValueError(
            f"{name} must be one column of numbers, not shape {array.shape}"
        )
    if array.size == 0:
        raise ValueError(f"{name} is empty; it must hold at least one value")
    return array


def as_floats(values: ArrayLike, name: str, *, nonnegative: bool = False) -> Floats:
    """Finite floats of any shape; may share memory with `values`."""
    array = as_numbers(values, name).astype(np.float64, copy=False)
    allowed = np.isfinite(array)
    if nonnegative:
        allowed &= array >= 0
    require(allowed, array, name, "finite and >= 0" if nonnegative else "finite")
    return array


def as_points(t: ArrayLike, name: str = "t") -> Floats:
    """Where to evaluate a distribution function: any shape, infinities allowed."""
    points = as_numbers(t, name).astype(np.float64)
    require(~np.isnan(points), points, name, "a number")
    return points


def as_counts(values: ArrayLike, name: str, *, offset: int = 0) -> Ints:
    """Whole numbers from 0 to 2**53, of any shape; may share memory with `values`.

    `offset` is where `values` starts, if it is a block of a longer column.
    """
    array = as_numbers(values, name)
    with np.errstate(invalid="ignore"):
        counts = array.astype(np.int64, copy=False)
    # Seen as unsigned, a negative number is huge: one pass checks both ends.
    unsigned = counts.view(np.uint64)
    whole = counts == array if array.dtype.kind == "f" else True
    if unsigned.max(initial=0) > MAX_COUNT or not np.all(whole):
        allowed = (unsigned <= MAX_COUNT) & whole
        require(allowed, array, name, "whole numbers from 0 to 2**53", offset)
    return counts


def same_length(**columns: Any) -> None:
    """Raise ValueError unless the named columns are equally long."""
    lengths = [len(column) for column in columns.values()]
    if len(set(lengths)) > 1:
        raise ValueError(
            f"{' and '.join(columns)} must have the same length, "
            f"not {' and '.join(map(str, lengths))}"
        )


def same_shape(**arrays: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """The named arrays, broadcast together."""
    try:
        return np.broadcast_arrays(*arrays.values())
    except ValueError:
        shapes = " and ".join(str(array.shape) for array in arrays.values())
        raise ValueError(
            f"{' and '.join(arrays)} must have shapes that match, not {shapes}"
        ) from None


def as_real(value: Any, name: str) -> float:
    """One real number, which may be infinite or NaN."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal):
        raise TypeError(f"{name} must be one number, not {type(value).__name__}")
    return _to_float(value)


def as_positive(value: Any, name: str, *, below: float = math.inf) -> float:
    """One number in the open interval (0, below)."""
    number = as_real(value, name)
    if not 0 < number < below:
        raise ValueError(f"{name} must be in (0, {below:g}), but it is {number:g}")
    return number


def as_between(value: Any, name: str, least: float, most: float) -> float:
    """One number from `least` to `most`."""
    number = as_real(value, name)
    if not least <= number <= most:
        raise ValueError(
            f"{name} must be from {least:g} to {most:g}, but it is {number:g}"
        )
    return number


def as_size(value: Any, name: str, *, least: int = 1, most: int = MAX_COUNT) -> int:
    """One whole number from `least` to `most`; a float such as 1e4 will do."""
    number = as_real(value, name)
    if not (least <= number <= most and number.is_integer()):
        raise ValueError(
            f"{name} must be a whole number from {least} to {most:,}, "
            f"but it is {number:.12g}"
        )
    return int(number)


def as_generator(rng: Seed) -> np.random.Generator:
    """`np.random.default_rng`, with an error that names the argument."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"rng must be None, a whole number >= 0 or a Generator, not {rng!r}"
        ) from None


def as_frozen(given: Any, name: str) -> Any:
    """One frozen SciPy distribution, with finite and valid parameters."""
    kinds = stats.rv_continuous, stats.rv_discrete
    if isinstance(given, kinds) and not given.numargs:
        given = given.freeze()
    if not isinstance(getattr(given, "dist", None), kinds):
        newer = "; SciPy's newer distribution classes are not supported"
        raise TypeError(
            f"{name} must be eb.Atoms or a frozen SciPy distribution such as "
            f"stats.gamma(2), not {type(given).__name__}"
            + (newer if hasattr(given, "iccdf") else "")
        )
    named = parameters(given)
    if all(np.asarray(value).dtype.kind in "iuf" for value in named.values()):
        with np.errstate(all="ignore"):
            low, high = given.support()
        if np.ndim(low) == 0 and low <= high and named["scale"] < math.inf:
            return given
    raise ValueError(
        f"{name} must be one distribution, with valid parameters (ints or floats)"
    )


def parameters(frozen: Any) -> dict[str, Any]:
    """The arguments of a frozen SciPy distribution, by name."""
    names = [*(frozen.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    by_position = dict(zip(names, frozen.args, strict=False))
    return {"loc": 0, "scale": 1} | by_position | frozen.kwds


def listed_atoms(frozen: Any) -> tuple[Floats, Floats] | None:
    """The points and masses of an ``rv_discrete(values=...)``, with its shift."""
    if not hasattr(frozen.dist, "xk"):
        return None
    points = frozen.dist.xk
    return points + float(frozen.support()[0] - points[0]), frozen.dist.pk


def typed_decimal(value: Number) -> Fraction:
    """The number as it was typed: 1.1 is 11/10, not the float nearest to that."""
    return Fraction(str(value))


def typed_quotient(value: Number) -> Fraction:
    """`typed_decimal` for a number often typed as a quotient, such as 1 / 3."""
    decimal = typed_decimal(value)
    quotient = decimal.limit_denominator(10**9)
    return (
        quotient if isinstance(value, float) and float(quotient) == value else decimal
    )

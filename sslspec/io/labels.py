"""Labels as users write them, turned into class indices."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.array_conversion import UNKNOWN

MAX_CLASSES = 10_000
# What NumPy, pandas, R, spreadsheets and people write for a missing value. `none` and `Na` may well be classes.
_MARKS_IN_ANY_CASE = re.compile(r"[-–—?.]*|-1(\.0*)?|-?nan|#?n/a|<na>|null|unknown|unlabell?ed", re.IGNORECASE)
_MARKS = frozenset({"NA", "na", "None"})
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,15}(\.0*)?")
_SEPARATOR = r"[\s_\-‐–—]+"
_log = logging.getLogger(__name__)


def means_unknown(name: str) -> bool:
    return name.strip() in _MARKS or bool(_MARKS_IN_ANY_CASE.fullmatch(name.strip()))


def class_key(name: str) -> str:
    """The same for all spellings of one class: `AM-DSB`, `am dsb` and `AMDSB`, or `07` and `7.0`.

    `A+` and `A-` stay apart, as do `1-2` and `12`, and the single letters `a` and `A`.
    """
    name = unicodedata.normalize("NFKC", name).strip()
    if _WHOLE_NUMBER.fullmatch(name):
        return str(int(float(name)))
    if len(name) == 1:
        return name
    name = re.sub(rf"(?<=\w){_SEPARATOR}(?=[^\W_])", " ", name.casefold().rstrip("."))
    return re.sub(r"(?<=\D) | (?=\D)", "", name)


def find_classes(names: Iterable[str], classes: Sequence[str]) -> list[int]:
    """Each name's index in `classes`, however it is spelt; -1 if it is none of them."""
    exact = {name: index for index, name in enumerate(classes)}
    alike = {class_key(name): index for name, index in reversed(exact.items())}
    return [exact.get(name, alike.get(class_key(name), UNKNOWN)) for name in names]


def class_order(names: Iterable[str]) -> list[str]:
    """Distinct names: in the order of their values if all are numbers, else alphabetical."""
    distinct = sorted(set(names))
    try:
        return sorted(distinct, key=float)
    except ValueError:
        return distinct


def distinct_classes(names: Iterable[str]) -> list[str]:
    """One name for each class, in `class_order`: the first of its spellings."""
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(class_key(name), name)
    return class_order(first.values())


def as_text(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "S":
        return np.char.decode(values, "utf-8", "replace")
    if values.dtype.kind == "O":
        return np.array([_text(value) for value in values.tolist()], str)
    return values.astype(str)


def encode_labels(label: np.ndarray, classes: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """Integers (-1 where unknown) or names -> indices (N,) into distinct class names.

    A name that `means_unknown` is no label, and spellings with one `class_key` are one class, unless `classes` lists
    them.
    """
    given = None if classes is None else as_text(np.asarray(classes).ravel()).tolist()
    if given is not None and (len(set(given)) < len(given) or "" in given):
        raise InputError("classes holds an empty name, or the same name twice")
    if label.dtype.kind == "O" and all(isinstance(value, int | float | np.number) for value in label):
        label = label.astype(float)
    numbered = label.dtype.kind in "biuf"
    distinct, inverse, counts = np.unique(
        label if numbered else as_text(label), return_inverse=True, return_counts=True
    )
    if len(distinct) > MAX_CLASSES:
        raise InputError(f"label has {len(distinct)} different values, past the limit of {MAX_CLASSES} classes")
    found = _numbered_names(distinct.astype(float), given) if numbered else distinct.tolist()
    names = _classes_among(Counter(dict(zip(found, counts.tolist(), strict=True)))) if given is None else given
    index = find_classes(found, names)
    for name, number, count in zip(found, index, counts, strict=True):
        if number == UNKNOWN and not means_unknown(name):
            raise InputError(f"the label {name!r} is not among the classes")
        if name and number == UNKNOWN:
            _log.info("%r is read as no label (%d rows).", name, count)
        elif name and name != names[number]:
            _log.info("%r is read as the class %r (%d rows).", name, names[number], count)
    return np.array(index, np.int64)[inverse], np.array(names, str)


def _classes_among(names: Counter[str]) -> list[str]:
    """Each class by its commonest spelling."""
    spellings = [name for name, _ in names.most_common()]
    classes = [name for name in spellings if not means_unknown(name)]
    minus_one = [name for name in spellings if class_key(name) == "-1"]
    # Among numbers, -1 is a class opposite a lone 1, and where something else marks the rows without a label.
    if all(map(_WHOLE_NUMBER.fullmatch, classes)) and (
        set(map(class_key, classes)) == {"1"} or len(classes) + len(minus_one) < len(names)
    ):
        classes += minus_one
    return distinct_classes(classes)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    # Missing labels from pandas are None, NaN or <NA>, and scikit-learn's are the number -1 among the strings.
    return "" if not isinstance(value, str) and means_unknown(str(value)) else str(value)


def _numbered_names(numbers: np.ndarray, classes: list[str] | None) -> list[str]:
    numbers = np.where(np.isnan(numbers), UNKNOWN, numbers)
    if (bad := numbers[~np.isfinite(numbers) | (numbers != np.floor(numbers)) | (numbers < UNKNOWN)]).size:
        raise InputError(f"a label is a whole number from 0, -1 where unknown, or a name, but one is {bad[0]:g}")
    if classes is not None and numbers.max() >= len(classes):
        raise InputError(f"one label is {numbers.max():g}, but classes has only {len(classes)} names, counted from 0")
    return ["" if n == UNKNOWN else str(n) if classes is None else classes[n] for n in map(int, numbers)]

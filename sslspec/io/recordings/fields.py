"""Turn megabytes of comma-separated numbers into arrays."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

REGULAR_BYTES = 8
_TEMPLATE, _PAST_NINE, _DIGIT_BITS = np.frombuffer(b", -00.00" + b"\0\0\0\6\6\0\6\6" + b"\0\0\0\17\17\0\17\17", "<u8")


def parse_fields(text: bytes) -> np.ndarray:
    """float64 from fields that each end in a comma. NaN for a field that is not a plain number."""
    import polars as pl

    # Read as one column in which a comma ends a row, which is equally quick for lines of 5 and of 65,536 values.
    column = pl.read_csv(
        b"0," + text,  # polars would skip empty fields at the start
        has_header=False,
        schema={"number": pl.Float64},
        separator="\n",
        eol_char=",",
        quote_char=None,
        ignore_errors=True,
        encoding="utf8-lossy",
    )
    return column.to_series().to_numpy()[1:]


def parse_regular(text: bytes, starts: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Which `starts` are followed by `count` values spelled like `, -31.25`, and those values as float32 (n, count).

    That is how rtl_power and hackrf_sweep print anything from -99.99 to -10.00 dB, so most hops consist of nothing
    else. Each such value fills one 64-bit word, which is checked and decoded ten times quicker than text is parsed.
    """
    characters = sliding_window_view(np.frombuffer(text, np.uint8), REGULAR_BYTES * count)[starts]
    words = characters.view("<u8")
    words ^= _TEMPLATE  # leaves each digit's value in its byte, and zero in the others
    bits = np.bitwise_or.reduce(words, axis=1)
    words += _PAST_NINE
    regular = (bits | np.bitwise_or.reduce(words, axis=1)) & ~_DIGIT_BITS == 0
    words -= _PAST_NINE
    words *= 10 * 256 + 1  # adds ten times each byte to the next
    hundredths = characters[:, 4::REGULAR_BYTES] * np.uint16(100)
    hundredths += characters[:, 7::REGULAR_BYTES]
    return regular, hundredths[regular] / np.float32(-100)

"""Rows of float32 from and to decimal text."""

import numpy as np

from firth.kernels.jit import Array, helper, kernel

WIDEST = 17  # a separator and -0.000123456789 or -1.23456789e-38

_LARGEST_POWER = 64
_POWERS = np.array([float(10**power) for power in range(_LARGEST_POWER + 1)])
_SPACE, _TAB, _LF, _CR, _PLUS, _MINUS, _POINT, _ZERO, _E = b" \t\n\r+-.0e"
_u = np.uint64  # an unsigned index needs no test for being negative
_ONE = _u(1)


@kernel
def parse_rows(text: Array, at: int, values: Array, keys: Array) -> tuple[int, int, int]:
    """Read lines "key value value..." from text[at:], which ends in a line feed.

    It stops before any line that is not quite so plain. Keys go to `keys`, each followed by a
    line feed. Returns the rows read, the bytes of `keys` used, and the place reached.
    """
    used = 0
    for row in range(len(values)):
        if at == len(text) or text[at] <= _SPACE:
            return row, used, at
        place, filled = _u(at), used
        while text[place] > _SPACE:
            keys[filled] = text[place]
            filled += 1
            place += _ONE
        line = values[row]
        for column in range(len(line)):
            if text[place] != _SPACE and text[place] != _TAB:
                return row, used, at
            line[column], place, is_number = _number(text, place + _ONE)
            if not is_number:
                return row, used, at
        while text[place] == _SPACE or text[place] == _TAB or text[place] == _CR:
            place += _ONE
        if text[place] != _LF:
            return row, used, at
        keys[filled] = _LF
        used, at = filled + 1, np.int64(place) + 1  # type: ignore[assignment]
    return len(values), used, at


@helper
def _digits(text: Array, place: np.uint64, value: np.uint64) -> tuple[np.uint64, np.uint64]:
    digit = _u(text[place]) - _u(_ZERO)
    while digit < _u(10):
        value = value * _u(10) + digit
        place += _ONE
        digit = _u(text[place]) - _u(_ZERO)
    return value, place


@helper
def _number(text: Array, place: np.uint64) -> tuple[float, np.uint64, bool]:
    is_negative = text[place] == _MINUS
    start = place + _u(is_negative)
    whole, place = _digits(text, start, _u(0))
    count, power = int(np.int64(place - start)) * (whole > 0), 0
    is_number = place > start
    if text[place] == _POINT:
        start = place + _ONE
        whole, place = _digits(text, start, whole)
        power = -int(np.int64(place - start))
        count -= power
    if text[place] | 32 == _E:
        sign = text[place + _ONE]
        start = place + _ONE + _u((sign == _MINUS) | (sign == _PLUS))
        exponent, place = _digits(text, start, _u(0))
        is_number &= start < place <= start + _u(3)
        power += int(np.int64(exponent)) * (-1 if sign == _MINUS else 1)
    if not is_number or count > 19 or abs(power) > _LARGEST_POWER:
        return 0.0, place, False
    value = _times_power(float(whole), power)
    return value * (1 - 2 * is_negative), place, value < 3.4e38


@helper
def _times_power(value: float, power: int) -> float:
    return float(value * _POWERS[power] if power > 0 else value / _POWERS[-power])


@kernel
def format_rows(values: Array, separator: int, text: Array, ends: Array) -> None:
    """Write each finite value after a separator, in the fewest digits that give it back.

    A line feed closes each row, and `ends` receives the place after it.
    """
    at = 0
    for row in range(len(values)):
        for column in range(values.shape[1]):
            text[at] = separator
            at = _write(values[row, column], text, at + 1)
        text[at] = _LF
        at += 1
        ends[row] = at


@helper
def _write(value: np.float32, text: Array, at: int) -> int:
    text[at] = _MINUS
    at += int(value < 0)
    size = abs(value)
    if size == 0:
        return _write_fixed(0, 1, 1, text, at)
    bits = int(np.float32(size).view(np.int32)) >> 23
    exponent = ((bits - 127) * 1233 >> 12) if bits else -46  # at most the decimal exponent
    while _times_power(np.float64(size), -exponent) >= 10:
        exponent += 1
    whole, decimals = 0, 0
    for decimals in range(6 - exponent, 10 - exponent):
        whole = int(_times_power(np.float64(size), decimals) + 0.5)
        back = _times_power(float(whole), -decimals)
        # Both sides, since a reader's rounding may differ from ours in the last place.
        if np.float32(back * (1 - 1e-15)) == size == np.float32(back * (1 + 1e-15)):
            break
    while _u(whole) % _u(10) == 0:
        whole, decimals = int(np.int64(_u(whole) // _u(10))), decimals - 1
    length = max(1, exponent + decimals + 1)
    length += int(whole >= _POWERS[length])  # rounding may have carried
    exponent = length - decimals - 1
    if -4 <= exponent < 7:
        while decimals < 1:
            whole, decimals = whole * 10, decimals + 1
        return _write_fixed(whole, max(1, exponent + 1), decimals, text, at)
    at = _write_fixed(whole, 1, length - 1, text, at)
    text[at], text[at + 1] = _E, _MINUS if exponent < 0 else _PLUS
    return _write_fixed(abs(exponent), 2, 0, text, at + 2)


@helper
def _write_fixed(whole: int, before: int, after: int, text: Array, at: int) -> int:
    end = at + before + after + int(after > 0)
    left = _u(whole)
    for place in range(end - 1, at - 1, -1):
        if place == at + before:
            text[_u(place)] = _POINT
        else:
            text[_u(place)] = _u(_ZERO) + left % _u(10)
            left //= _u(10)
    return end

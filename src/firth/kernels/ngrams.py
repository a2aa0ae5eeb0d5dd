"""fastText's character n-grams and their hash. Plain Python, which `subwords` also compiles."""

from typing import Any


def hash_ngrams(wrapped: Any, min_n: int, max_n: int, buckets: int, out: Any, at: int) -> int:
    """Write the bucket of each n-gram of b"<word>" to out[at:], and return the next free place.

    The hash is 32-bit FNV-1a over sign-extended bytes, as in fastText. A character is a UTF-8 lead
    byte with its continuation bytes; a lone < or > is no n-gram.
    """
    size = len(wrapped)
    for start in range(size):
        if wrapped[start] & 0xC0 == 0x80:
            continue
        value, length = 2166136261, 0
        for end in range(start + 1, size + 1):
            byte = wrapped[end - 1]
            value = ((value ^ (byte | (byte >> 7) * 0xFFFFFF00)) * 16777619) & 0xFFFFFFFF
            if end < size and wrapped[end] & 0xC0 == 0x80:
                continue
            length += 1
            if length >= min_n and not (length == 1 and (start == 0 or end == size)):
                out[at] = value % buckets
                at += 1
            if length == max_n:
                break
    return at

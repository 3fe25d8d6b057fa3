"""Damage inside known extensions, which the codecs keep as unknown fields."""

from __future__ import annotations


def check(cls: type, data: bytes) -> None:
    """Raise `DecodeError` if a known extension is damaged. No extension can be declared yet."""

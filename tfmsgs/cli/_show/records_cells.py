"""A feature's values for people: text as text, an image by its format and size."""

from __future__ import annotations

import codecs
import json
import re
import struct

from tfmsgs.cli._output.units import size as in_units
from tfmsgs.io import _events

_NOT_TEXT = re.compile(r"[\0-\x08\x0e-\x1a]")
_IMAGES = {".png": "PNG", ".jpg": "JPEG", ".gif": "GIF"}
_MOST_IN_HEX = 32
_MOST_ITEMS = 8


def readable(data: bytes, size: int | None = None) -> object:
    """Return text, or a dict that describes other bytes. `data` may start `size` bytes."""
    size = len(data) if size is None else size
    try:
        text = codecs.utf_8_decode(data, "strict", size == len(data))[0]
        if not _NOT_TEXT.search(text):
            return text if size == len(data) else {"text": text, "bytes": size}
    except UnicodeDecodeError:
        pass
    if image := _image(data):
        format, width, height = image
        return {
            "image": format,
            **({"width": width, "height": height} if width else {}),
            "bytes": size,
        }
    return {"hex": data[:_MOST_IN_HEX].hex(), "bytes": size}


def _image(data: bytes) -> tuple[str, int, int] | None:
    def number(start: int, stop: int, signed: bool = False) -> int:
        return int.from_bytes(data[start:stop], "little", signed=signed)

    if suffix := _events.suffix_of(data):
        return _IMAGES[suffix], *_events.size_of(data)
    if data.startswith(b"BM") and number(6, 10) == 0 and number(14, 18) in (40, 108, 124):
        return "BMP", number(18, 22), abs(number(22, 26, signed=True))
    if not (data.startswith(b"RIFF") and data[8:15] == b"WEBPVP8"):
        return None
    if data[15:16] == b"X":
        return "WebP", number(24, 27) + 1, number(27, 30) + 1
    if data[15:16] == b"L":  # each size, less one, in 14 bits
        return "WebP", number(21, 25) % 2**14 + 1, (number(21, 25) >> 14) % 2**14 + 1
    return "WebP", number(26, 28) % 2**14, number(28, 30) % 2**14


def cell(value: object, longest: int | None = None) -> str:
    """Return a value of `readable`, a number or a list of them, on one line."""
    match value:
        case str():
            is_cut = longest is not None and len(value) > longest
            return json.dumps(value[:longest], ensure_ascii=False) + "..." * is_cut
        case float():
            return f"{value:.7g}" if value % 1 and _is_float32(value) else repr(value)
        case list():
            items = ", ".join(cell(item, longest) for item in value[:_MOST_ITEMS])
            return f"[{items}, ... {len(value):,} in all]" if value[_MOST_ITEMS:] else f"[{items}]"
        case {"text": str(text), "bytes": int()}:
            return cell(text[:longest]) + "..."
        case {"image": format, "width": width, "height": height, "bytes": int(size)}:
            return f"<{format} {width}x{height}, {in_units(size)}>"
        case {"image": format, "bytes": int(size)}:
            return f"<{format}, {in_units(size)}>"
        case {"hex": str(digits), "bytes": int(size)}:
            return f"0x{digits}" if size <= _MOST_ITEMS else f"<{in_units(size)} of binary>"
        case {"label": label, "name": name}:
            return f"{label} ({name})"
        case dict():
            return f"{{{', '.join(f'{key}: {cell(own, longest)}' for key, own in value.items())}}}"
    return "" if value is None else str(value)


def _is_float32(value: float) -> bool:
    return abs(value) < 2**24 and struct.unpack("f", struct.pack("f", value)) == (value,)

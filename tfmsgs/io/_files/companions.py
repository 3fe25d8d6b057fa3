"""Files that tools leave beside data, and that are never data themselves."""

from __future__ import annotations

import re

_COMPANION = re.compile(
    r"""
      \..*                                   # hidden: macOS, rsync, Hadoop's checksums, drafts
    | _(success|started|committed|(common_|spark_)?metadata|temporary|delta_log)([_.-].*)?
    | .*\$folder\$ | __macosx | thumbs\.db | desktop\.ini | lost\+found
    | .*[:\uf03a]zone\.identifier            # Windows' mark of a download, seen from WSL
    | .*\.(crc|crc32c?|md5|sha\d+)(sum)? | (md5|sha\d+)sums(\.txt)?
    | .*\.(profile-empty|crdownload|partial|incomplete\w*|gstmp)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
# Keras names a checkpoint's files so when it is given a folder as the prefix.
_NAMELESS_CHECKPOINT = re.compile(r"\.(index|data-\d{5,}-of-\d{5,})")


def is_companion(name: str) -> bool:
    """Return whether a file or folder is a marker, a checksum, unfinished or hidden."""
    return bool(_COMPANION.fullmatch(name)) and not _NAMELESS_CHECKPOINT.fullmatch(name)

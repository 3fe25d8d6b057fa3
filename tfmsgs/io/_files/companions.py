"""What tools leave beside data, and is never data itself. Each goes by the name that they write."""

import re

# Hidden: macOS, rsync, Git, Hadoop's checksums, drafts. TFDS builds in an `incomplete` folder.
_FOLDER = r"""
      \..* | _temporary | _delta_log | _spark_metadata | __macosx | lost\+found
    | .*\.incomplete(?-i:[A-Z0-9]{6}) | incomplete\.(?-i:[A-Z0-9]{6})_.*
"""
_FILE = r"""
      \..* | _success | _(started|committed)_(vacuum)?\d+ | _(common_)?metadata
    | .*\$folder\$ | thumbs\.db | desktop\.ini
    | .*[:\uf03a]zone\.identifier            # Windows' mark of a download, seen from WSL
    | .*\.(crc|crc32c?|md5|sha\d+)(sum)? | (md5|sha\d+)sums(\.txt)? | .*\.dvc
    | .*\.(profile-empty|crdownload|partial|incomplete\w*|gstmp)
"""
_FLAGS = re.VERBOSE | re.IGNORECASE | re.DOTALL
# Keras names a checkpoint's files so when it is given a folder as the prefix.
_NAMELESS_CHECKPOINT = r"\.(index|data-\d{5,}-of-\d{5,})"


def is_companion(name: str) -> bool:
    """Return whether a file is a marker, a checksum, unfinished or hidden."""
    return bool(re.fullmatch(_FILE, name, _FLAGS)) and not re.fullmatch(_NAMELESS_CHECKPOINT, name)


def is_companion_folder(name: str) -> bool:
    return re.fullmatch(_FOLDER, name, _FLAGS) is not None

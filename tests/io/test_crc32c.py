import ctypes
import random
import subprocess

import numpy as np
import pytest

from tests.io.framing import reference_crc
from tests.shared import ROOT
from tfmsgs.io._files.crc32c import crc32c, masked

DATA = random.Random(0).randbytes(300_000)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", 0),
        (b"123456789", 0xE3069283),
        (bytes(32), 0x8A9136AA),
        (b"\xff" * 32, 0x62A8AB43),
        (bytes(range(32)), 0x46DD794E),
    ],
)
def test_published_check_values(data, expected):
    assert crc32c(data) == expected


@pytest.mark.parametrize("size", [*range(1, 17), 255, 257, 49_151, 49_152, 49_155, 98_313, 299_990])
def test_any_size_and_alignment(size):
    data = memoryview(DATA)[size % 7 :][:size]
    assert crc32c(data) == reference_crc(data)


@pytest.mark.parametrize("cut", [0, 3, 1000, 60_000, 120_000])
def test_goes_on_from_an_earlier_checksum(cut):
    assert crc32c(DATA[cut:120_000], crc32c(DATA[:cut])) == crc32c(DATA[:120_000])


@pytest.mark.parametrize("shape", [(), (0, 3), (40, 9)])
def test_takes_arrays(shape):
    array = np.full(shape, 1.5)
    assert crc32c(array) == reference_crc(array.tobytes())


def test_mask_is_tensorflows():
    # The header of an empty record, as tf.io.TFRecordWriter writes it.
    assert masked(crc32c(bytes(8))).to_bytes(4, "little") == bytes.fromhex("29039807")


@pytest.mark.slow
def test_the_tables_that_serve_other_cpus(tmp_path):
    source = tmp_path / "crc.c"  # to export what the extension keeps to itself
    source.write_text(
        f'#include "{ROOT}/tfmsgs/_runtime/c/files/crc32c.c"\n'
        "uint32_t crc(uint8_t *p, size_t n) { crc32c_prepare(); return crc32c_extend(0, p, n); }"
    )
    options = ["-shared", "-fPIC", "-DCRC32C_TABLES_ONLY", "-o", tmp_path / "crc.so"]
    subprocess.run(["cc", *options, source], check=True)
    library = ctypes.CDLL(str(tmp_path / "crc.so"))
    crc = library.crc(DATA, ctypes.c_size_t(99_999))
    assert crc % 2**32 == reference_crc(DATA[:99_999])

"""Convert an autotuning log between bytes and JSON, and print its failures by their `key`."""

from pathlib import Path

import tfmsgs
from tfmsgs.xla import AutotuneResult, AutotuningLog

log = tfmsgs.load(Path(__file__).with_name("autotuning_log.pbtxt"), AutotuningLog)

data = bytes(log)
text = AutotuningLog.parse(data).to_json()
assert bytes(AutotuningLog.from_json(text)) == data
print(f"{len(data)} bytes became this JSON, and back again ({tfmsgs.CODEC} codec):\n{text}\n")

for result in log.results:
    failure = result.failure
    if failure is None:
        continue
    match failure.key:
        case AutotuneResult.ConvKey(algorithm=algorithm):
            reference = f"compared with convolution algorithm {algorithm}"
        case AutotuneResult.GemmKey(algorithm=algorithm):
            reference = f"compared with GEMM algorithm {algorithm}"
        case None:
            reference = "no reference"
        case other:
            reference = f"compared with {other}"
    print(f"{failure.kind}: {failure.msg} ({reference})")

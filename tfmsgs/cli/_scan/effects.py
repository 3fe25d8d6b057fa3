"""The ops that reach outside the model.

They are those of TensorFlow's op registry that take a path, an address or a Python callback, or
that work on a reader, writer or connection which another op has opened.
"""

import enum
import re
from collections.abc import Callable

from tfmsgs.ext._graphs import ops
from tfmsgs.tensorflow import NodeDef


class Effect(enum.StrEnum):
    READS_FILES = "reads files"
    WRITES_FILES = "writes files"
    NETWORK = "reaches the network"
    PYTHON = "calls Python"
    HIDDEN_CODE = "runs embedded code"
    ENDS_PROCESS = "ends the process"
    UNKNOWN_OP = "unknown op"


_OPS = {
    Effect.READS_FILES: """
        ReadFile MatchingFiles ImmutableConst Restore RestoreSlice RestoreV2 DTensorRestoreV2
        LoadAndRemapMatrix GenerateVocabRemapping InitializeTableFromTextFile
        InitializeTableFromTextFileV2 RecordInput Skipgram
        FixedLengthRecordReader FixedLengthRecordReaderV2 LMDBReader TFRecordReader TFRecordReaderV2
        TextLineReader TextLineReaderV2 WholeFileReader WholeFileReaderV2
        CSVDataset CSVDatasetV2 ExperimentalCSVDataset FixedLengthRecordDataset
        FixedLengthRecordDatasetV2 LMDBDataset ExperimentalLMDBDataset MatchingFilesDataset
        ExperimentalMatchingFilesDataset SqlDataset ExperimentalSqlDataset TFRecordDataset
        TFRecordDatasetV2 TextLineDataset LoadDataset ListSnapshotChunksDataset SnapshotChunkDataset
        SnapshotDatasetReader
    """,
    Effect.WRITES_FILES: """
        WriteFile Save SaveSlices SaveV2 MergeV2Checkpoints DumpTensor CalibrationStatisticsSaver
        FileSystemSetConfiguration CreateSummaryFileWriter CreateSummaryDbWriter ImportEvent
        WriteSummary WriteAudioSummary WriteGraphSummary WriteHistogramSummary WriteImageSummary
        WriteRawProtoSummary WriteScalarSummary StatsAggregatorSetSummaryWriter
        DatasetToTFRecord ExperimentalDatasetToTFRecord SaveDataset SaveDatasetV2 SnapshotDataset
        SnapshotDatasetV2
    """,
    Effect.NETWORK: """
        RpcCall RpcClient RpcServer RpcServerRegister RpcServerStart RemoteCall
        DataServiceDataset DataServiceDatasetV2 DataServiceDatasetV3 DataServiceDatasetV4
        RegisterDataset RegisterDatasetV2 DistributedSave Send Recv _Send _Recv _HostSend _HostRecv
        CollectiveAllToAllV2 CollectiveAllToAllV3 CollectiveBcastRecv CollectiveBcastRecvV2
        CollectiveBcastSend CollectiveBcastSendV2 CollectiveGather CollectiveGatherV2
        CollectiveInitializeCommunicator CollectiveReduce CollectiveReduceScatterV2
        CollectiveReduceV2 CollectiveReduceV3
    """,
    Effect.PYTHON: "PyFunc PyFuncStateless EagerPyFunc",
    Effect.HIDDEN_CODE: """
        DatasetFromGraph DeserializeIterator MlirPassthroughOp XlaCallModule XlaCustomCall
        XlaCustomCallV2 _TPUCompileMlir _XlaHostComputeMlir
    """,
    Effect.ENDS_PROCESS: "Abort",
}
BY_OP = {op: effect for effect, ops in _OPS.items() for op in ops.split()}

# These are harmless unless a string attr matches.
_BY_ATTR = {
    "PrintV2": ("output_stream", rb"file://", Effect.WRITES_FILES),
    "FixedUnigramCandidateSampler": ("vocab_file", rb".", Effect.READS_FILES),
    "DecodeProtoV2": ("descriptor_source", rb"(?!local://\Z|bytes://).", Effect.READS_FILES),
    "EncodeProto": ("descriptor_source", rb"(?!local://\Z|bytes://).", Effect.READS_FILES),
}
_DEBUG_OPS = (
    "DebugIdentity",
    "DebugIdentityV2",
    "DebugIdentityV3",
    "DebugNanCount",
    "DebugNumericSummary",
)
_CACHES = ("CacheDataset", "CacheDatasetV2")


def effects_of(
    node: NodeDef, is_function: bool, strings_of: Callable[[str], list[str]]
) -> list[Effect]:
    """`is_function` tells that the op names a function, and `strings_of` gives a constant input."""
    op = node.op
    if op in BY_OP:
        return [BY_OP[op]]
    if op in _BY_ATTR:
        attr, pattern, effect = _BY_ATTR[op]
        value = node.attr[attr].s if attr in node.attr else None
        return [effect] if re.match(pattern, value or b"", re.DOTALL) else []
    if op in _DEBUG_OPS:
        urls = node.attr["debug_urls"].list if "debug_urls" in node.attr else None
        kinds = (url.lower().startswith(b"grpc://") for url in (() if urls is None else urls.s))
        return sorted({Effect.NETWORK if is_remote else Effect.WRITES_FILES for is_remote in kinds})
    if op in _CACHES:  # with no file name, the cache is in memory
        return [] if node.input[1:] and strings_of(node.input[1]) == [""] else [Effect.WRITES_FILES]
    return [] if is_function or op in ops.known() else [Effect.UNKNOWN_OP]

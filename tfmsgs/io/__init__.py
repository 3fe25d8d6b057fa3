"""TensorFlow's files without TensorFlow: records, event logs, checkpoints and SavedModels."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

__all__ = [
    "Batch",
    "Checkpoint",
    "DamageWarning",
    "Dense",
    "EventWriter",
    "Ragged",
    "RecordDataset",
    "RecordError",
    "RecordWriter",
    "SavedModelDir",
    "TfdsDataset",
    "VariableInfo",
    "edit_checkpoint",
    "edit_saved_model",
    "follow_runs",
    "parse_examples",
    "read_delimited",
    "read_delimited_async",
    "read_events",
    "read_examples",
    "read_histograms",
    "read_hparams",
    "read_images",
    "read_records",
    "read_scalars",
    "read_sequence_examples",
    "read_texts",
    "write_checkpoint",
    "write_examples",
]

if TYPE_CHECKING:
    from tfmsgs.io._checkpoint.checkpoint import Checkpoint
    from tfmsgs.io._checkpoint.editing import edit_checkpoint
    from tfmsgs.io._checkpoint.index import VariableInfo
    from tfmsgs.io._checkpoint.writer import write_checkpoint
    from tfmsgs.io._events.hparams import read_hparams
    from tfmsgs.io._events.reader import follow_runs, read_events
    from tfmsgs.io._events.tables import read_histograms, read_images, read_scalars, read_texts
    from tfmsgs.io._events.writer import EventWriter
    from tfmsgs.io._examples.batch import Batch, Ragged
    from tfmsgs.io._examples.dataset import RecordDataset
    from tfmsgs.io._examples.features import Dense
    from tfmsgs.io._examples.reader import parse_examples, read_examples, read_sequence_examples
    from tfmsgs.io._examples.writer import write_examples
    from tfmsgs.io._model.editing import edit_saved_model
    from tfmsgs.io._model.saved_model import SavedModelDir
    from tfmsgs.io._records.damage import DamageWarning, RecordError
    from tfmsgs.io._records.delimited import read_delimited, read_delimited_async
    from tfmsgs.io._records.tfrecord import read_records
    from tfmsgs.io._records.writer import RecordWriter
    from tfmsgs.io._tfds.dataset import TfdsDataset
else:
    _HOMES = {
        "_checkpoint.checkpoint": "Checkpoint",
        "_checkpoint.editing": "edit_checkpoint",
        "_checkpoint.index": "VariableInfo",
        "_checkpoint.writer": "write_checkpoint",
        "_events.hparams": "read_hparams",
        "_events.reader": "follow_runs read_events",
        "_events.tables": "read_histograms read_images read_scalars read_texts",
        "_events.writer": "EventWriter",
        "_examples.batch": "Batch Ragged",
        "_examples.dataset": "RecordDataset",
        "_examples.features": "Dense",
        "_examples.reader": "parse_examples read_examples read_sequence_examples",
        "_examples.writer": "write_examples",
        "_model.editing": "edit_saved_model",
        "_model.saved_model": "SavedModelDir",
        "_records.damage": "DamageWarning RecordError",
        "_records.delimited": "read_delimited read_delimited_async",
        "_records.tfrecord": "read_records",
        "_records.writer": "RecordWriter",
        "_tfds.dataset": "TfdsDataset",
    }
    __getattr__, __dir__ = exports(__name__, **_HOMES)

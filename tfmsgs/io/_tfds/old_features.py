"""The `features.json` of TFDS before 4.5, whose features are a `type` and its `content`."""

from __future__ import annotations

import json
from typing import Any

# The field of Feature for each class. Other classes keep their content as it is.
_FIELDS = {
    "FeaturesDict": "featuresDict",
    "Sequence": "sequence",
    "Dataset": "sequence",
    "Tensor": "tensor",
    "Scalar": "tensor",
    "Text": "text",
    "ClassLabel": "classLabel",
    "Image": "image",
    "LabeledImage": "image",
    "Video": "video",
    "Audio": "audio",
    "BBoxFeature": "boundingBox",
    "Translation": "translation",
    "TranslationVariableLanguages": "translation",
}


def upgraded(old: dict[str, Any]) -> dict[str, object]:
    """Return a feature as the ProtoJSON of a `Feature`."""
    content = json.loads(old["content"]) if isinstance(old["content"], str) else old["content"]
    field = _FIELDS.get(title := old["type"].rpartition(".")[2])
    if field is None or content.get("use_encoder") is True:
        field, content = "jsonFeature", {"json": json.dumps(content)}
    elif old.get("proto_cls"):  # some releases put the present form of the content here
        pass
    elif field == "featuresDict":
        content = {"features": {name: upgraded(inner) for name, inner in content.items()}}
    elif field == "sequence":
        content = {"feature": upgraded(content["feature"]), "length": _size(content.get("length"))}
    elif field == "translation":
        content = {**content, "variableLanguagesPerExample": title != "Translation"}
    elif title == "LabeledImage":
        labels, shape = content.get("labels"), _shape(content["shape"])
        classes = len(labels) if isinstance(labels, list) else labels
        content = {"dtype": "uint8", **content, "shape": shape, "label": {"numClasses": classes}}
    elif "shape" in content:
        content = {**content, "shape": _shape(content["shape"])}
    return {"pythonClassName": old["type"], field: content}


def _shape(sizes: list[int | None]) -> dict[str, list[int]]:
    return {"dimensions": list(map(_size, sizes))}


def _size(size: int | None) -> int:
    return -1 if size is None else size

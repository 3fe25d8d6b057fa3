"""Event files, written with Google's protobuf."""

from tests.io.framing import frame
from tests.oracle import google_class

NAME = "events.out.tfevents.1.host"
FLOAT = {"dtype": "DT_FLOAT", "tensor_shape": {}}


def event(step, *values, wall_time=None):
    when = step + 0.5 if wall_time is None else wall_time
    message = google_class("tensorflow.Event")(wall_time=when, step=step)
    for value in values:
        message.summary.value.add(**value)
    return message.SerializeToString()


def simple(tag, value):
    return {"tag": tag, "simple_value": value}


def tensor(tag, plugin=None, **fields):
    metadata = plugin and {"plugin_data": {"plugin_name": plugin}, "summary_description": "é"}
    return {"tag": tag, "tensor": FLOAT | fields, "metadata": metadata}


def write(path, *events):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(frame(*events))


def rows(table, names=("tag", "step", "value")):
    return list(zip(*(table[name].tolist() for name in names), strict=True))


def restart(step, wall_time=0):
    start = {"status": "START"}
    message = google_class("tensorflow.Event")(wall_time=wall_time, step=step, session_log=start)
    return message.SerializeToString()


def strings(tag, plugin, values, shape=None):
    dimensions = [{"size": size} for size in ([len(values)] if shape is None else shape)]
    return tensor(
        tag, plugin, dtype="DT_STRING", tensor_shape={"dim": dimensions}, string_val=values
    )


def image(tag, data, width=2, height=1):
    return {"tag": tag, "image": {"width": width, "height": height, "encoded_image_string": data}}


def session(**hparams):
    data = google_class("tensorboard.hparams.HParamsPluginData")()
    for name, value in hparams.items():
        field = {bool: "bool_value", str: "string_value"}.get(type(value), "number_value")
        setattr(data.session_start_info.hparams[name], field, value)
    return hparams_value("session_start_info", data.SerializeToString())


def hparams_value(name, content):
    plugin_data = {"plugin_name": "hparams", "content": content}
    return {"tag": f"_hparams_/{name}", "metadata": {"plugin_data": plugin_data}}

"""How `show` lays out each kind of summary."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.terminal import line
from tfmsgs.cli._output.units import counted, duration, shape, size, sparkline

if TYPE_CHECKING:
    from tfmsgs._operations.summaries import Summary


def show(summary: Summary, whole: bool) -> None:
    page = Page(whole)
    _VIEWS[summary["kind"]](page, summary)
    page.end()


def _graph(page: Page, graph: Summary) -> None:
    page.facts({"Nodes": graph["nodes"], "Functions": graph["functions"]})
    _graph_tables(page, graph)


def _graph_tables(page: Page, graph: Summary) -> None:
    inputs = (
        (each["name"], each["dtype"], shape(each["shape"]), "optional" * each["has_default"])
        for each in graph["inputs"]
    )
    page.table("Inputs", ["name", "dtype", "shape", ""], inputs)
    outputs = ((each["name"], each["op"]) for each in graph["outputs"])
    page.table("Likely outputs", ["name", "op"], outputs)
    page.table("Ops, with those in functions", ["op", ">count"], graph["ops"].items())


def _meta_graph(page: Page, meta_graph: Summary) -> None:
    _signatures(page, meta_graph)
    page.table("Collections", ["name", ">items"], meta_graph["collections"].items())
    page.table("Control flow", ["", "", ""], _tree(meta_graph["contexts"], ""), most=100)
    _graph_tables(page, meta_graph["graph"])


def _signatures(page: Page, meta_graph: Summary) -> None:
    parts = (counted(meta_graph["graph"][f"{part}s"], part) for part in ("node", "function"))
    page.facts(
        {
            "Tags": ", ".join(meta_graph["tags"]),
            "TensorFlow": meta_graph["tensorflow_version"],
            "Graph": ", ".join(parts),
        }
    )
    for name, signature in meta_graph["signatures"].items():
        method = signature["method"].rpartition("/")[2]
        page.heading(f"Signature {name}" + (f" ({method})" if method else ""))
        tensors = (
            (side, each["name"], each["dtype"], shape(each["shape"]), each["tensor"])
            for side in ("input", "output")
            for each in signature[f"{side}s"]
        )
        page.table("", ["", "name", "dtype", "shape", "tensor"], tensors, most=None)


def _tree(contexts: list[Summary], margin: str) -> Iterator[tuple[str, str, str]]:
    for context in contexts:
        if context["type"] == "cond":
            branch = {0: "false", 1: "true"}.get(context["branch"], context["branch"])
            detail = f"{context['predicate']} is {branch}"
        else:
            detail = counted(context["parallel_iterations"], "parallel iteration")
        yield margin + context["type"], context["name"], detail
        yield from _tree(context["nested"], margin + "| ")


def _saved_model(page: Page, model: Summary) -> None:
    if checkpoint := model.get("checkpoint"):
        page.facts({"Variables": _extent(checkpoint)})
    for number, meta_graph in enumerate(model["meta_graphs"], 1):
        page.heading(f"Meta graph {number} of {len(model['meta_graphs'])}")
        _signatures(page, meta_graph)


def _extent(checkpoint: Summary) -> str:
    values = counted(checkpoint["values"], "value")
    return f"{len(checkpoint['variables']):,}, with {values} in {size(checkpoint['bytes'])}"


def _checkpoint(page: Page, checkpoint: Summary) -> None:
    page.facts({"Variables": _extent(checkpoint), "Data files": checkpoint["shards"]})
    rows = (
        (each["name"], each["dtype"], shape(each["shape"]), size(each["bytes"]))
        for each in checkpoint["variables"]
    )
    page.table("Variables", ["name", "dtype", "shape", ">size"], rows, most=50)


def _records(page: Page, files: Summary) -> None:
    page.facts(
        {
            "Records": files["records"],
            "Size": f"{size(files['bytes'])} in {counted(files['files'], 'file')}",
            "Type": "not clear; name it with --type" * (files["records"] and not files["type"]),
        }
    )
    for key, title, unit in (
        ("features", "Features", "values"),
        ("feature_lists", "Feature lists", "steps"),
    ):
        rows = (
            (
                each["name"],
                each["dtype"],
                each["records"],
                _span(each["min_length"], each["max_length"]),
            )
            for each in files.get(key, ())
        )
        page.table(title, ["name", "dtype", ">in records", f">{unit} each"], rows, most=50)
    page.table("First record", ["", ""], (files.get("first") or {}).items())


def _span(least: int, most: int) -> str:
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _logs(page: Page, logs: Summary) -> None:
    page.facts({"Runs": len(logs["runs"])})
    for run in logs["runs"]:
        page.heading(f"Run {run['name']}")
        scalars = (
            (s["tag"], s["count"], s["last_step"], f"{s['last_value']:.6g}", sparkline(s["trend"]))
            for s in run["scalars"]
        )
        page.table("", ["scalar", ">count", ">last step", ">last value", "trend"], scalars)
        others = ((each["tag"], each["count"], each["plugin"]) for each in run["others"])
        page.table("", ["other tag", ">count", "plugin"], others)


def _autotuning_log(page: Page, log: Summary) -> None:
    page.facts({"Instruction": log["instruction"], "Device": log["device"], "Results": _tally(log)})
    rows = (
        (
            each["index"],
            duration(each["run_time_ns"]),
            size(each["scratch_bytes"]),
            each["configuration"],
        )
        for each in log["ranking"]
    )
    page.table("Fastest first", [">result", ">time", ">scratch", "configuration"], rows)
    _failures(page, log)


def _autotuning_cache(page: Page, cache: Summary) -> None:
    devices = sorted({each["device"] for each in cache["ranking"] + cache["failures"]})
    page.facts({"Version": cache["version"], "Results": _tally(cache)})
    page.table("Devices", [">", ""], enumerate(devices))
    numbers = {device: number for number, device in enumerate(devices)}
    rows = (
        (
            each["index"],
            numbers[each["device"]],
            duration(each["run_time_ns"]),
            each["configuration"],
            " ".join(each["hlo"].split()),
        )
        for each in cache["ranking"]
    )
    page.table("Fastest first", [">result", ">device", ">time", "configuration", "HLO"], rows)
    _failures(page, cache)


def _tally(results: Summary) -> str:
    failed = len(results["failures"])
    return f"{len(results['ranking']) + failed:,}, of which {failed:,} failed"


def _failures(page: Page, results: Summary) -> None:
    """A failure has too much to say for one row, so each gets a few lines."""
    if results["failures"]:
        page.heading("Failures")
    for each in results["failures"]:
        line(f"  Result {each['index']}: {each['failure']}", fg="red")
        for key in ("configuration", "reference", "message", "hlo"):
            if each.get(key):
                line(f"    {key:13}  {each[key].strip()}")


def _hlo(page: Page, module: Summary) -> None:
    page.facts(
        {
            "Module": module["name"],
            "Entry": module["entry"],
            "Parameters": ", ".join(module["parameters"]),
            "Result": module["result"],
            "Computations": module["computations"],
            "Instructions": module["instructions"],
        }
    )
    page.table("Opcodes", ["opcode", ">count"], module["opcodes"].items())


def _profile(page: Page, profile: Summary) -> None:
    page.facts({key.title(): "; ".join(profile[key]) for key in ("hosts", "errors", "warnings")})
    planes = (
        (plane["name"], plane["lines"], sum(event["count"] for event in plane["events"]))
        for plane in profile["planes"]
    )
    page.table("Planes", ["name", ">lines", ">events"], planes)
    for plane in profile["planes"]:
        events = (
            (event["name"], event["count"], duration(event["duration_ps"] / 1000))
            for event in plane["events"]
        )
        page.table(f"Top events of {plane['name']}", ["name", ">count", ">total time"], events, 10)


def _message(page: Page, message: Summary) -> None:
    page.table("", ["", ""], message["fields"].items() or [("No field is set.", "")], most=50)


_VIEWS = {
    view.__name__.removeprefix("_"): view
    for view in (
        *(_graph, _meta_graph, _saved_model, _checkpoint, _records, _logs),
        *(_autotuning_log, _autotuning_cache, _hlo, _profile, _message),
    )
}

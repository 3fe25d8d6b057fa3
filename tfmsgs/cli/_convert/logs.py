"""Logs written anew: each run's files merged into one, with the tags and steps that are wanted."""

import itertools
import posixpath
import shutil
from collections.abc import Iterator

from tfmsgs._runtime.errors import DecodeError, EncodeError
from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._inputs.kinds import LogFolder, RecordFiles
from tfmsgs.cli._inputs.logs import Logs, filter_of
from tfmsgs.cli._output.targets import Target
from tfmsgs.io._events import Family, Filter, Trimmer, is_event_file
from tfmsgs.io._files import Drafts, Progress, locations, sources
from tfmsgs.io._messages import load
from tfmsgs.io._records import blocks_of, runs_of, write_runs

# Readers take a run's files in the order of their names, so whatever is logged later follows this.
_NAME = "events.out.tfevents.0000000000.merged"
_PROJECTOR = "projector_config.pbtxt"


def write(
    source: LogFolder | RecordFiles, target: Target, options: Options, progress: Progress
) -> None:
    logs = Logs(source, source.on_damage, progress)
    logs.expect(names := list(filter(filter_of(options.run), logs.names)))
    relatives = _with_hparams(logs, names) if options.run else []
    folders = {name: _folder_of(target.location, name) for name in [*names, *relatives]}
    target.claim(files := [locations.join(folder, _NAME) for folder in folders.values()])
    _refuse_other_logs(target.location, files)
    values, is_part = 0, bool(options.tag or options.steps)
    with Drafts() as drafts:
        for name, folder in folders.items():
            drafts.make_folder(folder)
            is_tag = Filter([]) if name in relatives else filter_of(options.tag)
            trimmer = Trimmer(is_tag, options.steps, logs.report)
            blocks = itertools.chain.from_iterable(reading(None) for reading in logs.files(name))
            with drafts.open(locations.join(folder, _NAME)) as file:
                write_runs(file, runs_of(blocks_of(trimmer.records(blocks), name)), "none")
            values += trimmer.values
            if (home := logs.folder(name)) is not None and not (is_part or name in relatives):
                _copy(drafts, home, folder)
        if not names or (is_part and not values):
            advice = "`tfmsgs show` lists the runs and their tags"
            raise DecodeError("nothing matches", source=source.name, advice=advice)


def _folder_of(root: str, run: str) -> str:
    """An archive or a store may have any name, even `..`."""
    if run == ".":
        return root
    if ".." in run.replace("\\", "/").split("/"):
        raise EncodeError(f"the run {run!r} would lie outside it", source=root)
    return locations.join(root, *run.split("/"))


def _with_hparams(logs: Logs, names: list[str]) -> list[str]:
    """Return the other runs in which these have their hyperparameters."""
    family = Family(logs.names)
    logs.expect(others := sorted(family.relatives(names) & set(logs.names) - set(names)))
    for name in others:
        family.read(name, logs.files(name), logs.report)
    return list(filter(family.describes, others))


def _refuse_other_logs(root: str, replaced: list[str]) -> None:
    own = {tuple(locations.absolute_parts(file)) for file in replaced}
    for file in sources.files_in(root) if locations.is_folder(root) else ():
        if is_event_file(file) and tuple(locations.absolute_parts(file)) not in own:
            problem = "would be read together with the new logs"
            raise EncodeError(problem, source=file, advice="name a new folder")


def _copy(drafts: Drafts, home: str, folder: str) -> None:
    for parts in _beside_the_events(home):
        drafts.make_folder(locations.join(folder, *parts[:-1]))
        with (
            locations.open_binary(locations.join(home, *parts)) as old,
            drafts.open(locations.join(folder, *parts)) as new,
        ):
            shutil.copyfileobj(old, new)


def _beside_the_events(home: str) -> Iterator[list[str]]:
    """Yield the ways to the other files that TensorBoard shows: profiles, and the projector's."""
    depth = len(locations.absolute_parts(home))
    if locations.is_folder(plugins := locations.join(home, "plugins")):
        ways = (locations.absolute_parts(file)[depth:] for file in sources.files_in(plugins))
        yield from (way for way in ways if ".." not in way)
    if locations.exists(file := locations.join(home, _PROJECTOR)):
        from tfmsgs.tensorboard.projector import ProjectorConfig

        named = {_PROJECTOR}
        for each in load(file, ProjectorConfig).embeddings:
            named |= {
                each.tensor_path,
                each.metadata_path,
                each.bookmarks_path,
                each.sprite.image_path,
            }
        for path in sorted(map(posixpath.normpath, filter(None, named))):
            way = path.replace("\\", "/").split("/")
            is_inside = way[0] not in ("", "..") and ".." not in way and ":" not in path
            if is_inside and locations.exists(locations.join(home, *way)):
                yield way

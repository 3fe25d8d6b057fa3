"""The checks of record files."""

from operator import attrgetter

from tfmsgs.cli._inputs import formats
from tfmsgs.cli._verify.verdicts import Verdict
from tfmsgs.io._files import HEAD_SIZE, Content, Progress
from tfmsgs.io._messages import magic
from tfmsgs.io._records import Scanner, find_header, is_record_file, starts_with_a_record


def holds_records(content: Content) -> bool:
    """The library's rule for a folder, and besides what `show` would take for records."""
    head = content.read(HEAD_SIZE)
    if formats.of_name(content.name) == "records" and magic.format_of_content(head) == "binary":
        return True
    if isinstance(content.file, str):
        return is_record_file(content.file)
    return starts_with_a_record(head) or find_header(head) is not None


def verify_records(content: Content, progress: Progress) -> Verdict:
    problems: list[str] = []
    progress.total += content.size
    blocks = Scanner(
        content.file,
        lambda error: problems.append(str(error)),
        advance=progress.advance,
        name=content.name,
    ).blocks()
    intact = sum(map(len, map(attrgetter("records"), blocks)))  # which holds one block at a time
    return Verdict(content.name, "record", intact, problems)

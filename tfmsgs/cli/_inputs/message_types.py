"""The command's use of the guesser: take a verdict that stands alone, or else ask for the type."""

from collections.abc import Sequence

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._messages import Rank, Samples, Verdict, verdicts

NAME_THE_TYPE = "give its schema with --proto, or name it with --type"
_MOST_NAMED = 4


class UnclearTypeError(DecodeError):
    """Content that no known type explains, or that several do."""


def best_verdict(samples: Samples, usual: Sequence[str], given: Sequence[type[Message]]) -> Verdict:
    """Return the one type that fits, or else the nearest miss.

    Raises:
        UnclearTypeError: There is neither.
    """
    found = verdicts(samples, usual, given)
    top = found[0].rank if found else Rank.NO
    rivals = [verdict for verdict in found if verdict.rank == top]
    if top > Rank.POSSIBLE and len(rivals) == 1:
        return rivals[0]
    if top <= Rank.POSSIBLE and (misses := [v for v in found if v.rank == Rank.NEAR_MISS]):
        return misses[0]
    if top == Rank.NO:
        reason = f"it is no {'given or ' if given else ''}usual one, or is damaged"
    else:
        reason = "it reads as " + " and as ".join(v.full_name for v in rivals[:_MOST_NAMED])
        reason += f", and {len(rivals) - _MOST_NAMED} more" if len(rivals) > _MOST_NAMED else ""
    raise UnclearTypeError(
        f"cannot be sure of the message type ({reason})",
        source=samples.name,
        advice="name it with --type" if given else NAME_THE_TYPE,
    )

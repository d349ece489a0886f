import difflib
from collections.abc import Iterable


class Error(Exception):
    """A command ended without a result. As this very class, it is Quantscope's own fault."""


class InputError(Error, ValueError):
    """A bad file, keyword or sample. The message names it, the cause and the next step."""


class VerificationError(Error):
    """A graph pass changed what the model computes."""


class AnalysisWarning(UserWarning):
    """Something that makes a result less trustworthy, such as an input that got no data."""


def nearest(word: str, known: Iterable[str]) -> str:
    """The next step for a name that does not exist."""
    matches = difflib.get_close_matches(word, known, n=1, cutoff=0)
    return f"The nearest is '{matches[0]}'." if matches else "There are none."

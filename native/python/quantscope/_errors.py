class Error(Exception):
    """A command ended without a result. As this very class, it is Quantscope's own fault."""


class InputError(Error, ValueError):
    """A bad file, flag or sample. The message names it, the cause and the next step."""


class VerificationError(Error):
    """A graph pass changed what the model computes."""


class AnalysisWarning(UserWarning):
    """Something that makes a result less trustworthy, such as an input that got no data."""

type _Values = dict[bytes, list[bytes]]

# Each result begins with the exit status, and an error message or none.

def run(
    listener: object, command: bytes, values: _Values, has_metric: bool, /
) -> tuple[int, bytes, None]: ...
def layer_tensors(
    listener: object, values: _Values, layer: bytes, sample: int, /
) -> tuple[int, bytes, tuple[bytes, dict[bytes, bytes]]]: ...
def encodings(
    listener: object, model: bytes, /
) -> tuple[int, bytes, list[tuple[bytes, bytes, bytes, bytes, int, int]]]: ...
def version() -> bytes: ...

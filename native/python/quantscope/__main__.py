"""The `quantscope` command: this process becomes the program that the package holds."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    program = Path(__file__).with_name("bin") / "quantscope"
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which would be inherited
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()

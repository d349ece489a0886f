"""`./dev demo`: compares the demo pair, then builds the page and a report with the viewer in it."""

from pathlib import Path

import build
from shell import BUILD, CLI, announce, run

ASSETS = Path("assets/demo")
REPORT = BUILD / "demo"


def _compare(*flags: object, quiet: bool = False) -> None:
    models = (ASSETS / "float.onnx", ASSETS / "quantized.onnx")
    data = ("--data", ASSETS / "images", "--labels", ASSETS / "labels.txt")
    run(CLI, "compare", *models, *data, *flags, quiet=quiet)


def show() -> None:
    build.native("quantscope")
    announce("Comparing a small image classifier with its int8 twin")
    _compare()
    build.web("page")
    announce("Writing the report")
    _compare("-o", REPORT, quiet=True)
    print(f"\nOpen this report in a browser:  {REPORT / 'report.html'}")
    print(f"Or try your own models here:    {BUILD / 'web/index.html'}")

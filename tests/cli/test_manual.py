"""The manual's commands: the walk-through runs as it is written, and no page names a lost flag."""

import re
import shlex
import shutil

import pytest

from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands_in(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)).replace("\\\n", "")
    lines = (shlex.split(line, comments=True) for line in blocks.splitlines())
    return [words[1:] for words in lines if words and words[0].split("/")[-1] == "quantscope"]


def test_the_walk_through(quantscope, demo, tmp_path):
    shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
    printed = []
    for words in commands_in(ROOT / "docs/troubleshooting.md"):
        result = quantscope(*words, "--quiet", cwd=tmp_path)
        assert result.returncode == 0, (words, result.stderr)
        printed.append(result.stdout)
    assert printed[0].lower().startswith("identical")
    assert "--remedy" in printed[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_flags_and_links_exist(quantscope, page):
    for command, *words in commands_in(page):
        known = set(re.findall(r"-[-\w]+", quantscope(command, "--help").stdout))
        assert {word.split("=")[0] for word in words if word.startswith("-")} <= known, words
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^-\w ]", "", each.lower()).replace(" ", "-") for each in headings
            ]

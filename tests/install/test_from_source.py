"""pip builds the last commit, in a clone of its own."""

from conftest import ROOT, output_of


def test_a_folder(installs, tmp_path):
    output_of("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    assert "sets up a toolchain" in installs(".", cwd=tmp_path / "clone")


def test_a_git_address(installs, other_python):
    installs(f"git+{ROOT.as_uri()}", other_python)

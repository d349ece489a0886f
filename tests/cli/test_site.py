"""`quantscope report --format site`."""

import html
import json
import re
import shutil
import zipfile

import pytest

import models


@pytest.fixture(scope="module")
def bundles(compare, cnn, tmp_path_factory):
    """Two analyses of one model."""
    folder = tmp_path_factory.mktemp("bundles")
    for name, samples in [("before", 1), ("after", 24)]:
        twin = cnn.quantize(f"site_{name}", calibration=samples)
        compare(cnn.path, twin, *cnn.data, "-o", folder / name)
    return [folder / name / "analysis.qscope" for name in ("before", "after")]


def links_in(index):
    return [html.unescape(link) for link in re.findall(r'<a href="([^"]*)"', index.read_text())]


def test_the_index_links_to_a_page_and_a_bundle_for_each(quantscope, bundles, tmp_path):
    flags = "--format", "site", "--with-samples", "-o", tmp_path
    assert quantscope("report", *bundles, *flags).returncode == 0
    files = {"before.html", "before.qscope", "after.html", "after.qscope"}
    assert {path.name for path in tmp_path.iterdir()} == {"index.html", *files}
    assert set(links_in(tmp_path / "index.html")) >= files
    assert (tmp_path / "after.qscope").read_bytes() == bundles[1].read_bytes()


def test_the_index_shows_each_headline_and_no_colour_for_inconclusive(
    quantscope, bundles, tmp_path
):
    for status in ("fine", "inconclusive", "degraded"):
        with (
            zipfile.ZipFile(bundles[0]) as old,
            zipfile.ZipFile(tmp_path / f"{status}.qscope", "w") as new,
        ):
            analysis = json.loads(old.read("analysis.json"))
            analysis["verdict"] = {"status": status, "summary": "The headline.\nA detail."}
            for name in old.namelist():
                is_changed = name == "analysis.json"
                new.writestr(name, json.dumps(analysis) if is_changed else old.read(name))
    flags = "--format", "site", "--with-samples", "-o", tmp_path / "site"
    assert quantscope("report", *tmp_path.glob("*.qscope"), *flags).returncode == 0
    index = (tmp_path / "site/index.html").read_text()
    assert (index.count("The headline."), index.count("A detail.")) == (3, 0)
    assert len(set(re.findall(r"(<[^<>]*>)(?:Fine|Inconclusive|Degraded)<", index))) == 3


def test_versions_are_in_the_order_of_their_numbers(quantscope, bundles, tmp_path):
    names = ["old", "v10", "v2", "new"]
    given = [shutil.copy(bundles[0], tmp_path / f"{name}.qscope") for name in names]
    assert quantscope("report", *given, "--format", "site", "-o", tmp_path / "site").returncode == 0
    pages = [link for link in links_in(tmp_path / "site/index.html") if link.endswith(".html")]
    assert pages == ["old.html", "v2.html", "v10.html", "new.html"]
    assert 'href="index.html">All reports' in (tmp_path / "site/v2.html").read_text()


def test_one_model_goes_by_structure_and_weights(compare, quantize, cnn):
    def fingerprint(model):
        path = cnn.save("fingerprinted", model)
        return compare(path, path, *cnn.data)["provenance"]["reference"]["fingerprint"]

    name, weights = next(iter(models.constants(cnn.model).items()))
    own = fingerprint(cnn.model)
    assert fingerprint(models.with_constants(cnn.model, **{name: weights * 2})) != own
    assert quantize(cnn.path, *cnn.data).analysis["provenance"]["reference"]["fingerprint"] == own


def test_any_name_gets_a_plain_file_of_its_own(quantscope, bundles, tmp_path):
    names = ["index", "INDEX", '<script>"#?%s', "_模型", "卷积"]
    given = [shutil.copy(bundles[0], tmp_path / f"{name}.qscope") for name in names]
    site = tmp_path / "site"
    assert quantscope("report", *given, "--format", "site", "-o", site).returncode == 0

    pages = {path.name for path in site.glob("*.html")} - {"index.html"}
    assert len({page.lower() for page in pages}) == len(names)
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9._-]*", page) for page in pages)
    assert set(links_in(site / "index.html")) >= pages
    index = (site / "index.html").read_text()
    assert "<script" not in index
    assert all(html.escape(name) in index for name in names)


def test_a_site_can_be_redacted_and_written_again(quantscope, bundles, tmp_path):
    for flags in [[], ["--redact"]]:
        result = quantscope("report", *bundles, "--format", "site", "-o", tmp_path, *flags)
        assert result.returncode == 0
        saved = json.loads(quantscope("report", tmp_path / "after.qscope", "--json").stdout)
        assert saved["provenance"]["redacted"] == bool(flags)


def test_reports_that_stay_behind_are_named(quantscope, bundles, tmp_path):
    assert "before" not in quantscope("report", *bundles, "--format", "site", "-o", tmp_path).stderr
    result = quantscope("report", bundles[1], "--format", "site", "-o", tmp_path, "--redact")
    assert "before.qscope is not in the site's index" in result.stderr


def test_nothing_of_the_users_is_replaced(quantscope, bundles, tmp_path):
    def refusal(*arguments):
        result = quantscope("report", *arguments, "--format", "site")
        assert result.returncode == 2
        return result.stderr

    assert "-o" in refusal(*bundles)
    mine = shutil.copy(bundles[0], tmp_path / "mine.qscope")
    assert "it is an input" in refusal(mine, "--redact", "-o", tmp_path)
    (tmp_path / "index.html").write_text("<h1>Home</h1>")
    assert "did not write" in refusal(*bundles, "-o", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"index.html", "mine.qscope"}
    assert mine.read_bytes() == bundles[0].read_bytes()

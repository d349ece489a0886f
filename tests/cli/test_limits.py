"""Files that lie or ask for too much are refused at once, by a process that has little memory."""

import io
import json
import resource
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import onnx
import pytest

import models

GIGABYTE = 1 << 30
DEEP = "[" * 100_000 + "]" * 100_000


@pytest.fixture
def capped(quantscope, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (GIGABYTE // 2, GIGABYTE // 2))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    def run(*arguments):
        return quantscope(*arguments, "--quiet", "--threads", 1, preexec_fn=cap, cwd=tmp_path)

    return run


@pytest.fixture
def refused(capped):
    def run(*arguments):
        result = capped(*arguments)
        assert (result.returncode, result.stdout) == (2, ""), result.stderr[:1000]
        assert "out of memory" not in result.stderr
        return result.stderr

    return run


def npy_header(shape):
    stream = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue()


def deflated_zeros(head, gigabytes):
    """A raw stream. After a full flush, the blocks for the same bytes may simply be repeated."""
    packer = zlib.compressobj(9, wbits=-15)
    start = packer.compress(head) + packer.flush(zlib.Z_FULL_FLUSH)
    chunk = packer.compress(bytes(GIGABYTE // 64)) + packer.flush(zlib.Z_FULL_FLUSH)
    return start + chunk * (64 * gigabytes) + packer.flush()


def zip_bomb(path, name, head, **others):
    with zipfile.ZipFile(path, "w") as archive:
        for other, content in others.items():
            archive.writestr(other, content)
        archive.writestr(name, deflated_zeros(head, 3))
        entry = archive.getinfo(name)
        entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, len(head) + 3 * GIGABYTE
    return path


ARRAY_OF_3_GB = npy_header((GIGABYTE // 1024, 3, 16, 16))
BOMB = "it would unpack to 3072 MiB"


def test_bombs_as_data_and_as_dumps(refused, cnn, tmp_path):
    arrays = zip_bomb(tmp_path / "x.npz", "image.npy", ARRAY_OF_3_GB)
    assert BOMB in refused("compare", cnn.path, cnn.path, "--data", arrays)
    assert BOMB in refused("compare", cnn.path, arrays)
    assert BOMB in refused(
        "compare", cnn.path, zip_bomb(tmp_path / "d.zip", "a.npy", ARRAY_OF_3_GB)
    )
    member = tarfile.TarInfo("dump/a.bin")
    member.size = 3 * GIGABYTE
    gzip_header = b"\x1f\x8b\x08" + bytes(7)
    (tmp_path / "d.tar.gz").write_bytes(gzip_header + deflated_zeros(member.tobuf(), 3) + bytes(8))
    assert BOMB in refused("inspect", "d.tar.gz")


def test_bombs_as_our_own_files(refused, cnn, tmp_path):
    bomb = zip_bomb(tmp_path / "own", "manifest.json", b"{")
    assert BOMB in refused("report", bomb)
    assert BOMB in refused("merge", bomb)
    assert BOMB in refused("quantize", cnn.path, "--statistics", bomb, "-o", "q.onnx")


def test_zeros_within_the_limit_are_no_bomb(capped, tmp_path):
    np.savez_compressed(tmp_path / "dead.npz", a=np.zeros(50_000_000, np.uint8))
    assert capped("inspect", "dead.npz").returncode == 0


def bundle(path, analysis):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", '{"format": "quantscope-bundle", "version": 1}')
        archive.writestr("analysis.json", '{"verdict": {"status": "fine"}, ' + analysis + "}")
        for name, dtype in ("floats", np.float32), ("counts", np.uint64):
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, np.zeros(0, dtype))
    return path


@pytest.mark.parametrize(
    ("analysis", "phrase"),
    [
        (lambda: f'"more": {DEEP}', "over 100 levels"),
        (lambda: f'"findings": [{{"remedy": {{"xslim": "{DEEP}"}}}}]', "over 100 levels"),
        (lambda: '"more": [' + "0," * 30_000_000 + "0]", "over 20000000 values"),
        (lambda: '"layers": [' + "{}," * 600_000 + "{}]", "a list is too long"),
    ],
)
def test_bundles(refused, tmp_path, analysis, phrase):
    assert phrase in refused("report", bundle(tmp_path / "a.qscope", analysis()), "--json")


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(30))


@pytest.mark.parametrize(
    ("write", "in_json", "in_yaml"),
    [
        (lambda path: path.write_text(f'{{"a": {DEEP}}}'), "100 levels", "not valid YAML"),
        (lambda path: path.write_text('{"passes": {}},\n'), "not valid JSON", "not valid YAML"),
        (lambda path: path.write_text(LAUGHS), "not valid JSON", "200000 values"),
        (
            lambda path: path.write_text(json.dumps(dict.fromkeys(range(250_000), 0))),
            "200000 values",
            "10000 keys",
        ),
        (lambda path: sparse(path, 40 * GIGABYTE), "limit of 8 MiB", "limit of 8 MiB"),
    ],
)
def test_configs(refused, cnn, tmp_path, write, in_json, in_yaml):
    write(tmp_path / "c.json")
    assert in_json in refused("quantize", "-c", "c.json")
    assert in_json in refused("audit", cnn.path, "--target", "c.json")
    assert in_yaml in refused("transform", "c.json")


@pytest.mark.parametrize("flag", ["--data", "--labels"])
def test_a_huge_list(refused, cnn, tmp_path, flag):
    sparse(tmp_path / "list.txt", 40 * GIGABYTE)
    data = cnn.data if flag == "--labels" else ()
    assert "limit of 2048 MiB" in refused("compare", cnn.path, cnn.path, *data, flag, "list.txt")


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("m.encodings", "activation_encodings"),
        ("quant_info.json", "param"),
        ("m_net.json", "graph"),
    ],
)
def test_deep_side_files(refused, cnn, tmp_path, name, key):
    (tmp_path / name).write_text(f'{{"output": {{}}, "{key}": {{"tensors": {DEEP}, "a": {DEEP}}}}}')
    np.save(tmp_path / "a.npy", np.zeros(4))
    assert name in refused("inspect", "a.npy", "--side-file", name)
    assert name in refused("audit", cnn.path, "--target", "dpu", "--encodings", name)


def png_of(width, height):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(bytes(9)))


def safetensors(header):
    return struct.pack("<Q", len(header)) + header.encode() + bytes(16)


HUGE = [1 << 20, 3, 1 << 10, 1 << 10]
LYING = {
    "a.npy": npy_header(tuple(HUGE)) + bytes(16),
    "overflow.npy": npy_header((1 << 62, 1 << 62)) + bytes(16),
    "header.npy": b"\x93NUMPY\x02\x00\xff\xff\xff\xff{",
    "a.pb": onnx.TensorProto(dims=HUGE, data_type=1, raw_data=bytes(16)).SerializeToString(),
    "floats.pb": onnx.TensorProto(dims=HUGE, data_type=1, float_data=[1]).SerializeToString(),
    "a.png": png_of(60_000, 60_000),
    "a.safetensors": safetensors(
        json.dumps({"a": {"dtype": "F32", "shape": HUGE, "data_offsets": [0, 1 << 40]}})
    ),
    "deep.safetensors": safetensors(f'{{"a": {{"dtype": "F32", "shape": {DEEP}}}}}'),
}


@pytest.mark.parametrize("name", LYING)
def test_headers_that_lie(refused, cnn, tmp_path, name):
    (tmp_path / name).write_bytes(LYING[name])
    assert name in refused("compare", cnn.path, cnn.path, "--data", name)
    assert name in refused("compare", cnn.path, name)


def test_a_weight_that_lies(refused, tmp_path):
    model = models.cnn()
    model.graph.initializer[0].dims[:] = HUGE
    assert model.graph.initializer[0].name in refused(
        "inspect", models.save(model, tmp_path / "m.onnx")
    )


def test_graphs_nested_too_deep(refused, tmp_path):
    def field(number, content):
        size, length = len(content), b""
        while size > 127:
            size, length = size >> 7, length + bytes([size & 127 | 128])
        return bytes([number << 3 | 2]) + length + bytes([size]) + content

    graph = b""
    for _ in range(20_000):
        graph = field(1, field(5, field(6, graph)))  # a node, its attribute, and that one's graph
    (tmp_path / "m.onnx").write_bytes(b"\x08\x0a" + field(7, graph))
    assert "m.onnx" in refused("inspect", "m.onnx")


@pytest.mark.parametrize("location", ["../secret", "sub/../../secret", "..\\secret", "{absolute}"])
def test_external_data_outside_the_models_folder(refused, tmp_path, location):
    model = models.parse("g (float[4] x) => (float[4] y) { y = Add(x, w) }", w=np.zeros(4))
    (tmp_path / "secret").write_bytes(bytes(16))
    (tmp_path / "model/sub").mkdir(parents=True)
    weight = model.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=location.format(absolute=tmp_path / "secret"))
    (tmp_path / "model/m.onnx").write_bytes(model.SerializeToString())
    assert "model's folder" in refused("inspect", "model/m.onnx")


@pytest.mark.parametrize("name", ["../a.npy", "dump/../../a.npy"])
def test_archive_paths_that_leave_their_folder(refused, tmp_path, name):
    np.save(tmp_path / "a.npy", np.zeros(4))
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        archive.writestr(name, (tmp_path / "a.npy").read_bytes())
    with tarfile.open(tmp_path / "d.tar", "w") as archive:
        archive.add(tmp_path / "a.npy", name)
    for path in "d.zip", "d.tar":
        assert f"'{name}' in it leaves its folder" in refused("inspect", path)

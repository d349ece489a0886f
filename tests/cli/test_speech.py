"""Audio as data, and speech models in a folder. The expected figures are NumPy's."""

import json
import re

import numpy as np
import onnx
import onnxruntime
import pytest

import language_models as lm
import models

FRAMES, START, WINDOWS = 50, 2, 8


def chirps(seconds, rate=16000):
    time = np.arange(int(seconds * rate)) / rate
    values = 0.3 * np.sin(2 * np.pi * (900 * time + 200 * np.sin(2.3 * time)))
    return np.round((values + 0.1 * np.sin(2 * np.pi * 3100 * time)) * 32768) / 32768


@pytest.fixture
def fed(quantscope, tmp_path):
    """What a model with one input of that shape is given."""

    def run(shape, audio, *flags, **config):
        model = models.parse(f"g (float[{shape}] x) => (float[{shape}] y) {{ y = Neg(x) }}")
        if config:
            (tmp_path / "preprocessor_config.json").write_text(json.dumps(config))
        path, out = models.save(model, tmp_path / "m.onnx"), tmp_path / "dump"
        result = quantscope("dump", path, "--data", audio, *flags, "-o", out, "--quiet")
        assert result.returncode == 0, result.stderr
        return [np.load(each) for each in sorted(out.rglob("x.npy"))]

    return run


def test_whisper_gets_log_mel_features(fed, tmp_path):
    [features] = fed("1, 80, 3000", lm.write_wav(tmp_path / "a.wav", chirps(2)))
    np.testing.assert_allclose(features, lm.log_mel(chirps(2), 3000), atol=2e-3)


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_stereo_at_another_rate_gives_the_same_waveform(fed, tmp_path, rate):
    stereo = np.stack([1.5 * chirps(1, rate), 0.5 * chirps(1, rate)], 1)
    [waveform] = fed("1, n", lm.write_wav(tmp_path / "a.wav", stereo, rate))
    np.testing.assert_allclose(waveform[0, 500:-500], chirps(1)[500:-500], atol=2e-3)


def test_a_waveform_is_standardized_if_its_config_says_so(fed, tmp_path):
    values = chirps(1)
    [waveform] = fed("1, n", lm.write_wav(tmp_path / "a.wav", values), do_normalize=True)
    np.testing.assert_allclose(waveform[0], (values - values.mean()) / values.std(), atol=1e-4)


def test_streaming_frames_begin_with_their_context(fed, tmp_path):
    frames = fed("1, 2000", lm.write_wav(tmp_path / "a.wav", chirps(0.3)), "--hop", 1600)
    padded = np.pad(chirps(0.3), (400, 0))
    np.testing.assert_allclose(
        np.concatenate(frames), [padded[at : at + 2000] for at in (0, 1600, 3200)]
    )


def test_silent_empty_and_damaged_audio_is_refused(refusal, tmp_path):
    model = models.parse("g (float[1, n] x) => (float[1, n] y) { y = Neg(x) }")
    arguments = [models.save(model, tmp_path / "m.onnx")] * 2
    assert "silent" in refusal(
        *arguments, "--data", lm.write_wav(tmp_path / "a.wav", np.zeros(900))
    )
    assert "no audio" in refusal(
        *arguments, "--data", lm.write_wav(tmp_path / "a.wav", np.zeros(0))
    )
    (tmp_path / "a.flac").write_text("not audio")
    assert "no WAV or FLAC" in refusal(*arguments, "--data", tmp_path / "a.flac")


class Speech:
    """A float folder, and a twin whose encoder is coarse."""

    def __init__(self, folder):
        self.float, self.twin = folder / "float", folder / "twin"
        self.tokenizer = lm.tokenizer_of("wordpiece")
        size, encoder = self.tokenizer.get_vocab_size(), lm.speech_encoder(FRAMES)
        lm.save(
            lm.merged(lambda side: lm.decoder(size, hears=True, prefix=side)),
            self.float / "decoder_model_merged.onnx",
            self.tokenizer,
            config={
                "decoder_start_token_id": START,
                "eos_token_id": size,
                "max_target_positions": 30,
            },
            preprocessor_config={"feature_extractor_type": "WhisperFeatureExtractor"},
        )
        lm.save(encoder, self.float / "encoder_model.onnx")
        downs = [name for name, role in encoder.roles.items() if role[1] == "down"]
        for name, coarse in [("encoder_model", downs), ("decoder_model_merged", [])]:
            lm.dynamic_twin(self.float / f"{name}.onnx", self.twin / f"{name}_int8.onnx", coarse)
        self.audio = chirps(WINDOWS * FRAMES / 100)
        self.data = ("--data", lm.write_wav(folder / "speech.wav", self.audio))

    def words(self, encoders, decoders):
        encoder = onnxruntime.InferenceSession(next(encoders.glob("encoder*.onnx")))
        decoder = lm.Session(next(decoders.glob("decoder*.onnx")))
        for window in self.audio.reshape(WINDOWS, -1):
            [states] = encoder.run(None, {"input_features": lm.log_mel(window, FRAMES)})
            tokens = decoder.greedy([START], 29, encoder_hidden_states=states)
            yield re.findall(r"\w+", self.tokenizer.decode(tokens).replace("'", ""))

    def wer(self, encoders, decoders):
        reference = list(self.words(self.float, self.float))
        edits = map(edit_distance, reference, self.words(encoders, decoders))
        return sum(edits) / sum(map(len, reference))


def edit_distance(first, second):
    row = list(range(len(second) + 1))
    for i, word in enumerate(first, 1):
        before, row = row, [i]
        for j, other in enumerate(second):
            row.append(min(before[j] + (word != other), before[j + 1] + 1, row[-1] + 1))
    return row[-1]


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    return Speech(tmp_path_factory.mktemp("speech"))


def test_the_word_error_rate_is_split_between_encoder_and_decoder(compare, speech):
    result = compare(speech.float, speech.twin, *speech.data)
    output = result["outputs"][0]
    assert output["wer"] == pytest.approx(speech.wer(speech.twin, speech.twin), abs=0.05)
    assert output["wer_of_encoder"] == pytest.approx(
        speech.wer(speech.twin, speech.float), abs=0.05
    )
    assert output["wer_of_decoder"] == pytest.approx(
        speech.wer(speech.float, speech.twin), abs=0.05
    )
    assert result["verdict"]["status"] in ("degraded", "broken")
    assert result["examples"][0]["kind"] == "words"
    blocks = [layer["block"] for layer in result["layers"] if layer["role"] == "down"]
    assert blocks == list(range(2 * lm.BLOCKS))
    finding = result["findings"][0]
    assert finding["tensors"][0].startswith("/encoder/")
    assert finding["proof"]["wer"]["after"] < finding["proof"]["wer"]["before"]


def test_a_folder_against_itself_has_no_word_errors(compare, speech):
    result = compare(speech.float, speech.float, *speech.data)
    assert (result["outputs"][0]["wer"], result["examples"]) == (0, [])


def test_an_amended_folder_is_an_encoder_and_a_merged_decoder_again(quantscope, speech, tmp_path):
    flags = ("--amend", speech.twin, "--remedy", "float=*", *speech.data)
    result = quantscope("quantize", speech.float, *flags, "-o", tmp_path / "model.onnx")
    assert result.returncode == 0, result.stderr
    for part in ("encoder", "decoder"):
        assert f"{part}_model.onnx" in result.stderr
        written, given = (
            onnx.load(tmp_path / f"{part}_model.onnx"),
            onnx.load(next(speech.twin.glob(f"{part}*"))),
        )
        onnx.checker.check_model(written)
        for ends in ("input", "output"):
            assert getattr(written.graph, ends) == getattr(given.graph, ends)
    assert speech.wer(tmp_path, tmp_path) == 0


def test_what_is_no_pair_of_folders_is_refused(refusal, quantize_refusal, speech):
    assert "no folder with encoder" in refusal(speech.float, speech.float / "encoder_model.onnx")
    assert "recording of speech" in refusal(speech.float, speech.twin)
    assert "Quantize each of the two" in quantize_refusal(speech.float, *speech.data)

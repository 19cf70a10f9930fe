import json
import tarfile

import numpy as np
import pytest
import sigmf
from scipy.io import wavfile

from sslspec import InputError, load_recording
from sslspec.io.recordings.sigmf import Annotation
from sslspec.io.sigmf_export import SigmfExport
from sslspec.io.sigmf_writer import write_sigmf

VALUES = np.random.default_rng(0).integers(-30_000, 30_000, (1024, 2), np.int16)
IQ = (VALUES / 32768) @ [1, 1j]


def archive(folder):
    write_sigmf(folder / "inner.sigmf-meta", IQ, rate_hz=8e3)
    with tarfile.open(folder / "a.sigmf.gz", "w:gz") as packed:
        for file in folder.glob("inner.*"):
            packed.add(file, f"a/{file.name}")
    return folder / "a.sigmf.gz"


def wav(values):
    def write(folder):
        wavfile.write(folder / "a.wav", 8000, values)
        return folder / "a.wav"

    return write


def raw(folder):
    VALUES.tofile(folder / "a_8k.cs16")
    return folder / "a_8k.cs16"


@pytest.mark.parametrize(
    ("make", "datatype", "expected"),
    [
        (raw, "ci16_le", IQ),
        (archive, "cf32_le", IQ),
        (wav(VALUES), "ci16_le", IQ),
        (wav(VALUES.astype(np.int32) << 16), "cf32_le", IQ),
        (wav(VALUES[:, 0].copy()), "cf32_le", IQ.real),
    ],
)
def test_the_data_file_holds_only_samples_of_a_type_that_viewers_know(tmp_path, make, datatype, expected):
    source, meta = make(tmp_path), tmp_path / "out" / "b.sigmf-meta"
    SigmfExport(load_recording(source), {str(source): [Annotation(5, 9, None, None, "door")]}, meta).write()
    about, data = json.loads(meta.read_text())["global"], meta.with_suffix(".sigmf-data")
    assert (about["core:datatype"], about["core:sample_rate"], data.is_symlink()) == (datatype, 8e3, make is raw)
    assert data.stat().st_size == len(IQ) * {"ci16_le": 4, "cf32_le": 8}[datatype]
    exported = sigmf.fromfile(meta)
    exported.validate()
    np.testing.assert_array_equal(exported.read_samples(), expected)
    assert exported.get_annotations()[0]["core:sample_count"] == 4


def test_a_link_takes_the_place_of_no_other_file(tmp_path):
    (tmp_path / "b.sigmf-data").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        SigmfExport(load_recording(raw(tmp_path)), {}, tmp_path / "b.sigmf-meta")


def test_an_array_becomes_a_labelled_recording(tmp_path):
    meta = tmp_path / "a.sigmf-meta"
    write_sigmf(meta, IQ, rate_hz=np.float32(8e3), center_hz=433.92e6, start_time=1.7e9 + 0.25, label="door")
    written = sigmf.fromfile(meta)
    written.validate()
    np.testing.assert_array_equal(written.read_samples(), IQ)
    assert written.get_annotations()[0]["core:label"] == "door"
    recording = load_recording(tmp_path)
    assert (recording.times[0], recording.frequencies_hz[64]) == (1.7e9 + 0.25, 433.92e6)

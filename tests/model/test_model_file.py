import hashlib
import pickle

import msgpack
import pytest

from stream_svp import InputError, Model
from stream_svp.files import replacing


def load(tmp_path, data):
    (tmp_path / "m.svp").write_bytes(data)
    return Model.load(tmp_path / "m.svp")


def altered(path, change):
    """The file with its body changed, and a checksum to match."""
    magic, version, _, packed = msgpack.unpackb(path.read_bytes())
    body = msgpack.unpackb(packed)
    change(body)
    packed = msgpack.packb(body)
    return msgpack.packb([magic, version, hashlib.sha256(packed).digest(), packed])


def test_a_loaded_model_saves_to_the_same_bytes(model, model_path, tmp_path):
    model.save(tmp_path / "copy.svp")
    assert (tmp_path / "copy.svp").read_bytes() == model_path.read_bytes()


@pytest.mark.parametrize("kept", [5, 18, 30, 1000, -1])
def test_a_truncated_file_is_refused(model_path, tmp_path, kept):
    with pytest.raises(InputError, match="truncated or damaged"):
        load(tmp_path, model_path.read_bytes()[:kept])


def test_one_flipped_bit_is_noticed(model_path, tmp_path):
    data = bytearray(model_path.read_bytes())
    data[len(data) // 2] ^= 1
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path, data)


@pytest.mark.parametrize("data", [b"", b"video,start", pickle.dumps({}), msgpack.packb([1] * 4)])
def test_a_foreign_file_is_refused(tmp_path, data):
    with pytest.raises(InputError, match="not a stream-svp model"):
        load(tmp_path, data)


def test_a_newer_file_asks_for_an_upgrade(model_path, tmp_path):
    magic, version, *rest = msgpack.unpackb(model_path.read_bytes())
    with pytest.raises(InputError, match=r"newer.*upgrade"):
        load(tmp_path, msgpack.packb([magic, version + 1, *rest]))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda body: body.pop("encoder"),
        lambda body: body.update(max_lag=1e12),
        lambda body: body.update(usual_lag=float("nan")),
        lambda body: body["tracks"][0]["grammar"]["rules"][0].update(unit=999),
        lambda body: body["tracks"][0]["head"].update(length_prior=body["encoder"]["centre"]),
    ],
)
def test_inconsistent_contents_are_refused_despite_a_good_checksum(model_path, tmp_path, spoil):
    with pytest.raises(InputError, match="not a valid model"):
        load(tmp_path, altered(model_path, spoil))


@pytest.mark.parametrize(
    "change",
    [lambda body: body["encoder"].update(kind="recurrent"), lambda body: body.update(actors={})],
)
def test_a_part_from_a_newer_release_asks_for_an_upgrade(model_path, tmp_path, change):
    with pytest.raises(InputError, match=r"newer.*upgrade"):
        load(tmp_path, altered(model_path, change))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "m.svp"
    path.write_bytes(b"old")
    with pytest.raises(TypeError), replacing(path) as file:
        file.writelines([b"half of the new", None])
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]

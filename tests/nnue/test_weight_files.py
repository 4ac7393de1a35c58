import json

import numpy as np
import pytest
import safetensors.torch
import torch

from solitario_agents.shipped import PLAYERS, PPO_WEIGHTS
from solitario_env import load_policy
from solitario_env.nnue.network import VALUE_WEIGHTS
from solitario_env.nnue.weight_files import read_weights, weight_file

shipped = pytest.mark.parametrize("shipped", [PPO_WEIGHTS, VALUE_WEIGHTS], ids=["ppo", "value"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def test_the_shipped_weights_are_small_and_hold_their_settings():
    assert PPO_WEIGHTS.stat().st_size + VALUE_WEIGHTS.stat().st_size < 8_000_000
    for path, length in ((PPO_WEIGHTS, "steps"), (VALUE_WEIGHTS, "games")):
        header = read_weights(path)[1]
        assert header["done"] >= header["settings"][length]


def test_the_hashes_that_stored_files_hold_stay_the_same():
    assert {kind: player.features for kind, player in PLAYERS.items()} == {
        "ppo": "9f21576dd00bfb70",
        "value": "22eede64c17c52fa",
    }


@shipped
@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"format": 3}, "newer format 3"),
        ({"kind": "master"}, "unknown kind 'master'"),
        ({"features": "0123"}, "trained on other features"),
    ],
)
def test_a_header_that_this_release_does_not_know_is_refused(shipped, path, change, why):
    tensors, header = read_weights(shipped)
    path.write_bytes(weight_file(tensors, header | change))
    with pytest.raises(ValueError, match=why):
        load_policy(path)


def test_rows_of_zeros_may_be_left_out_and_come_back(path):
    tensors, header = read_weights(PPO_WEIGHTS)
    path.write_bytes(weight_file(tensors, header, sparse=True))
    assert path.stat().st_size < 0.7 * len(weight_file(tensors, header))
    assert all(np.array_equal(each, tensors[name]) for name, each in read_weights(path)[0].items())


@shipped
def test_a_damaged_file_is_refused(shipped, path):
    tensors, header = read_weights(shipped)
    path.write_bytes(weight_file(tensors, header))
    whole = path.read_bytes()
    for data, why in (
        (whole[:-100], "cut short"),
        (whole[:-2] + bytes([whole[-2] ^ 1]) + whole[-1:], "checksum"),
    ):
        path.write_bytes(data)
        with pytest.raises(ValueError, match=why):
            load_policy(path)
    path.write_bytes(weight_file({name: np.zeros(3, np.float32) for name in tensors}, header))
    with pytest.raises(ValueError, match="damaged"):
        load_policy(path)


@pytest.mark.parametrize(
    ("dtype", "name"), [(torch.bfloat16, "BF16"), (torch.float8_e4m3fn, "F8_E4M3")]
)
def test_numbers_that_numpy_lacks_are_named(path, dtype, name):
    tensors, header = read_weights(PPO_WEIGHTS)
    converted = {name: torch.tensor(each).to(dtype) for name, each in tensors.items()}
    safetensors.torch.save_file(converted, path, {"solitario": json.dumps(header)})
    with pytest.raises(ValueError, match=f"is {name}, not F16"):
        load_policy(path)

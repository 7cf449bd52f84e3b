import json

import numpy as np
import pytest
from segbench.models.checkpoint import Checkpoint, State

from segbench.errors import InputError


def test_a_checkpoint_that_was_cut_short_is_none(tmp_path):
    path = tmp_path / "state.npz"
    Checkpoint(path).offer(lambda: State({"best": -np.inf}, {"weights": np.arange(500)}))
    assert Checkpoint(path).load().facts == {"best": -np.inf}
    whole = path.read_bytes()
    for length in (0, 3, 100, len(whole) - 30):
        path.write_bytes(whole[:length])
        assert Checkpoint(path).load() is None


def test_a_newer_checkpoint_is_refused_by_name(tmp_path):
    np.savez(tmp_path / "state.npz", facts=json.dumps({"version": 2}))
    with pytest.raises(InputError, match="checkpoint format 2"):
        Checkpoint(tmp_path / "state.npz").load()

"""How checkpoints use orbax."""

import jax
import numpy as np

from jaxmaxq.runs import checkpoints


def test_arrays_come_back_without_a_deprecated_call(tmp_path, monkeypatch):
    events = []
    monkeypatch.setattr(jax.monitoring, "record_event", lambda name, **_: events.append(name))
    checkpoints._write_arrays(tmp_path / "arrays", {"x": np.arange(6)[::2]})
    assert checkpoints._read_arrays(tmp_path / "arrays")["x"].tolist() == [0, 2, 4]
    assert events and not [name for name in events if "deprecation" in name]

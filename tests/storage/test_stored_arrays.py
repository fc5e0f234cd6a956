"""How checkpoints use orbax."""

import gc
import sys
import time

import jax
import numpy as np
import pytest

from jaxmaxq.storage import stored_arrays


def test_arrays_come_back_without_a_deprecated_call(tmp_path, monkeypatch):
    events = []
    monkeypatch.setattr(jax.monitoring, "record_event", lambda name, **_: events.append(name))
    stored_arrays.write(tmp_path / "arrays", {"x": np.arange(6)[::2]})
    assert stored_arrays.read(tmp_path / "arrays")["x"].tolist() == [0, 2, 4]
    assert events and not [name for name in events if "deprecation" in name]


def test_a_failed_write_abandons_no_other_and_leaves_the_users_hook(tmp_path, monkeypatch):
    resource, unraisable = pytest.importorskip("resource"), []
    monkeypatch.setattr(sys, "unraisablehook", hook := unraisable.append)
    arrays = {f"x{k}": np.random.default_rng(k).random(2**k) for k in range(20)}
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, usual[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            stored_arrays.write(tmp_path / "arrays", arrays)
        time.sleep(0.2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    gc.collect()
    assert sys.unraisablehook is hook
    assert not unraisable

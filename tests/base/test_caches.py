"""Caches replace what is damaged, and keep within their bound."""

import os
import subprocess
import sys

import pytest

from jaxmaxq.base.caches import Cache


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[:-1], lambda x: b"?" + x[1:]])
def test_a_damaged_entry_is_missing_until_it_is_replaced(tmp_path, damage):
    cache = Cache(tmp_path)
    cache.put("key", b"value")
    (file,) = tmp_path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert cache.get("key") is None
    cache.put("key", b"value")
    assert cache.get("key") == b"value"


def test_the_least_recently_used_entry_goes_first(tmp_path):
    cache = Cache(tmp_path, max_bytes=2500)
    for age, key in enumerate("ab"):
        cache.put(key, bytes(1000))
        os.utime(tmp_path / f"{key}-cache", (age, age))
    cache.get("a")
    cache.put("c", bytes(1000))
    assert [key for key in "abc" if cache.get(key)] == ["a", "c"]


def test_jax_compiles_a_damaged_program_once_more_and_then_finds_it(tmp_path):
    script = """
import jax, jaxmaxq, pathlib
jaxmaxq.cache_compilations()
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
events = []
jax.monitoring.register_event_listener(lambda name, **_: events.append(name))
for turn in range(3):
    jax.clear_caches()
    print(jax.jit(lambda x: x + 1)(1), sum("cache_hits" in name for name in events))
    if turn == 0:
        for file in pathlib.Path(jax.config.jax_compilation_cache_dir).iterdir():
            file.write_bytes(file.read_bytes()[:99])
"""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.stdout.split() == b"2 0 2 0 2 1".split(), done.stderr
    assert b"compilation cache" not in done.stderr

"""Training gets the fastest of the ways to compile."""

import re

import jax
import pytest

import jaxmaxq
from jaxmaxq.engine.engine import Engine

pytestmark = pytest.mark.xdist_group("foraging")


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU's lifetime is one kernel")
def test_foraging_trains_in_one_native_kernel(monkeypatch):
    programs, run = set(), Engine.run

    def noted(engine, *arguments, **options):
        programs.add(engine.program)
        return run(engine, *arguments, **options)

    monkeypatch.setattr(Engine, "run", noted)
    jaxmaxq.evolve(evolution={"generations": 1}, progress=False)
    (program,) = programs
    entry = re.search(r"(?ms)^ENTRY .*?^}", program.run.as_text())[0]
    steps = re.findall(r" (call|conditional|custom-call|while)\((.*)", entry)
    assert [kind for kind, _ in steps] == ["call"]
    assert 'xla_cpu_small_call="true"' in steps[0][1]

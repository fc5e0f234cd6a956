"""The size of a job decides its device, unless a setting does."""

from types import SimpleNamespace

import jax
import pytest

import jaxmaxq
from jaxmaxq.config.settings import ComputeSettings
from jaxmaxq.engine.devices import LIFETIMES_PER_CORE, place

CARD = SimpleNamespace(platform="gpu", device_kind="NVIDIA T4")


@pytest.fixture
def with_a_gpu(monkeypatch):
    cpus = jax.local_devices(backend="cpu")
    found = {None: [CARD], "gpu": [CARD], "cpu": cpus}
    monkeypatch.setattr(jax, "local_devices", lambda backend=None: found[backend])


@pytest.mark.usefixtures("with_a_gpu")
@pytest.mark.parametrize(
    ("device", "threads", "lifetimes", "platform", "line"),
    [
        ("auto", 2, 16, "cpu", "the CPU, with 2 threads. The NVIDIA T4 is for jobs from"),
        ("auto", 2, 2 * LIFETIMES_PER_CORE, "gpu", "1 × NVIDIA T4."),
        ("auto", 3, 2 * LIFETIMES_PER_CORE, "cpu", "compute.device=gpu"),
        ("gpu", 2, 16, "gpu", "1 × NVIDIA T4."),
        ("cpu", 1, 10**6, "cpu", "the CPU, with 1 thread."),
    ],
)
def test_a_small_job_stays_on_the_cpu(device, threads, lifetimes, platform, line):
    placement = place(ComputeSettings(device=device, threads=threads), lifetimes)
    assert [x.platform for x in placement.devices] == [platform]
    assert line in placement.line
    assert "\n" not in placement.line


def test_a_device_that_is_absent_is_refused_and_leaves_no_run(tmp_path):
    with pytest.raises(jaxmaxq.UserError, match=r"finds no TPU.*compute.device=auto"):
        jaxmaxq.evolve("two_rooms", out=tmp_path, compute={"device": "tpu"}, progress=False)
    assert not (tmp_path / "config.yaml").exists()


def test_a_run_opens_and_resumes_without_the_device_that_it_named(tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(jax, "local_devices", lambda backend=None: jax.devices("cpu"))
        first = jaxmaxq.evolve(
            "two_rooms", out=tmp_path, compute={"device": "tpu"}, evolution={"generations": 1}
        )
    assert capsys.readouterr().err.count("Training on the CPU") == 1
    assert jaxmaxq.evaluate_run(tmp_path).runs == first.runs
    more = {"compute.device": "auto", "evolution.generations": 2}
    assert jaxmaxq.evolve(out=tmp_path, resume=True, **more).best.generations == 2

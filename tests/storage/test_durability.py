"""Kills, damaged files and failing disks. JAXMAXQ_FULL_TESTS=1 runs the campaigns at full size."""

import json
import os
import random
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest
from driving import (
    CORRIDOR,
    FULL,
    contents,
    evaluate,
    launch,
    records,
    refusal,
    saved,
    train,
    trained,
    wait_for,
)

import jaxmaxq
from jaxmaxq.storage import checkpoints
from jaxmaxq.storage.folder import Folder

pytestmark = pytest.mark.xdist_group("corridor")

FURTHER = "evolution.generations=5"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.mark.parametrize("words", ["method=paper", "task.network=true search.steps=200"])
def test_kills_at_random_moments_leave_the_records_of_an_unbroken_run(words):
    kills, rng, folder = 30 if FULL else 3, random.Random(0), Path("killed")
    settings = CORRIDOR, *words.split(), "runs=2", f"evolution.generations={20 * kills}"
    trained(*settings, "--out", "whole")
    saving, inside_a_save = folder / "checkpoints" / ".partial", 0
    for kill in range(kills):
        first = [*settings, "checkpoint.every_seconds=0"] * (kill == 0)
        last, process = saved(folder)[-1:], launch("--resume", "--out", folder, *first)
        if starting_up := kill % 6 == 0:  # the first time, that is before any checkpoint
            wait_for((folder / "config.yaml").exists, process)
            time.sleep(rng.uniform(0, 3) * (kill > 0))
        else:
            wait_for(lambda last=last: saved(folder)[-1:] > last, process)
            time.sleep(rng.uniform(0, 0.2))
            if kill % 2:
                wait_for(saving.exists, process)
        process.kill()
        assert "Traceback" not in process.communicate()[1]
        inside_a_save += saving.exists() and not starting_up  # else it is left from before
    print(f"{inside_a_save} of {kills} kills came inside a save; it stands at {saved(folder)}")
    assert inside_a_save or not FULL
    result = trained("--resume", "--out", folder, "checkpoint.every_seconds=60")
    assert "damaged" not in result.stderr
    assert records(folder) == records(Path("whole"))
    assert jaxmaxq.Result.load(folder).runs == jaxmaxq.Result.load("whole").runs
    assert not list(folder.rglob("*.partial"))


def damage(file, kind, rng):
    content = bytearray(file.read_bytes())
    if kind == "flip":
        content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
    elif kind == "cut":
        del content[rng.randrange(len(content)) :]
    file.unlink() if kind == "delete" else file.write_bytes(content)


@pytest.mark.parametrize("seed", range(102 if FULL else 9))
def test_a_damaged_checkpoint_is_moved_aside_and_the_one_before_is_used(run, seed):
    rng, before = random.Random(seed), (records(run), jaxmaxq.Result.load(run).runs)
    files = sorted(path for path, x in contents(run / "checkpoints" / "3").items() if x)
    file = files[-1] if seed % 9 < 3 else rng.choice(files)  # the last is the manifest
    damage(file, ["flip", "cut", "delete"][seed % 3], rng)
    (run / "generations.csv").unlink()
    result = trained("--resume", "--out", run)
    assert (records(run), jaxmaxq.Result.load(run).runs) == before
    assert "3 is damaged" in result.stderr
    assert (run / "checkpoints" / "damaged-1-3").is_dir()


def test_a_manifest_that_still_reads_but_says_otherwise_is_damaged(run):
    file = run / "checkpoints" / "3" / "manifest.json"
    manifest = json.loads(file.read_text())
    manifest["content"]["versions"]["jax"] = "0.0.1"
    file.write_text(json.dumps(manifest))
    with pytest.warns(UserWarning, match="manifest.json does not match its digest"):
        assert "generation 2 (unfinished)" in evaluate(run).stdout


def test_a_reader_skips_damage_with_a_warning_and_moves_nothing(run):
    (run / "checkpoints" / "3" / "arrays" / "_METADATA").unlink()
    (run / "checkpoints" / "9").mkdir()
    before = contents(run)
    with pytest.warns(UserWarning, match="damaged") as warned:
        assert "generation 2 (unfinished)" in evaluate(run).stdout
    assert len(warned) == 2
    assert contents(run) == before


def test_a_newer_format_is_refused_and_left_alone(run, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(checkpoints, "FORMAT", checkpoints.FORMAT + 1)
        trained("--resume", "--out", run, "evolution.generations=4")
    before = contents(run)
    assert "Upgrade" in refusal(train("--resume", "--out", run))
    assert "Upgrade" in refusal(evaluate(run))
    assert contents(run) == before


def test_a_checkpoint_records_the_libraries_that_wrote_it(run):
    manifest = json.loads((run / "checkpoints" / "3" / "manifest.json").read_text())
    assert manifest["content"]["versions"]["jax"] == jax.__version__
    assert manifest["content"]["versions"]["numpy"] == np.__version__


@posix_only
@pytest.mark.parametrize("room", [500, 1500, 4000])  # it fails in the config, arrays or manifest
def test_a_full_disk_is_reported_and_the_last_checkpoint_resumes(run, unbroken, room, monkeypatch):
    import resource

    def with_little_room(write):
        def limited(*arguments):
            usual = resource.getrlimit(resource.RLIMIT_FSIZE)
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
            try:
                return write(*arguments)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, usual)

        return limited

    with monkeypatch.context() as full:  # the limit would hit pytest's files too, if it stayed on
        full.setattr(checkpoints, "save", with_little_room(checkpoints.save))
        full.setattr(Folder, "write_config", with_little_room(Folder.write_config))
        error = refusal(train("--resume", "--out", run, FURTHER))
    assert "Cannot write to run: File too large. Its last checkpoint is intact." in error
    assert saved(run) == [1, 2, 3]
    assert not list(run.rglob("*.partial"))
    trained("--resume", "--out", run, FURTHER)
    assert records(run) == records(unbroken)


def test_a_read_only_folder_is_reported_and_can_still_be_read(run):
    run.chmod(0o555)
    if os.access(run, os.W_OK):
        pytest.skip("this user may write anywhere")
    assert "Cannot write to run" in refusal(train("--resume", "--out", run, FURTHER))
    assert evaluate(run).exit_code == 0
    run.chmod(0o755)


OTHER_PYTHONS = os.environ.get("JAXMAXQ_OTHER_PYTHONS", "").split()
"""Interpreters with other versions of JAX."""


@pytest.mark.parametrize("python", [sys.executable, *OTHER_PYTHONS])
def test_a_run_goes_on_with_other_devices_as_with_one_and_comes_back(python):
    def assert_same_as_one_device(generations):
        one = Path(f"one-{generations}")
        trained(*settings, f"evolution.generations={generations}", "--out", one)
        assert records(run) == records(one)
        assert jaxmaxq.Result.load(run).runs == jaxmaxq.Result.load(one).runs

    run, settings = Path("run"), (CORRIDOR, "runs=5")
    trained(*settings, "evolution.generations=2", "--out", run)
    words = "--resume", "--out", run, CORRIDOR, "evolution.generations=4"
    process = launch(*words, python=python, JAX_NUM_CPU_DEVICES="4")
    error = process.communicate()[1]
    assert process.returncode == 0 and "damaged" not in error, error
    assert_same_as_one_device(4)
    assert "damaged" not in trained(*words, FURTHER).stderr
    assert_same_as_one_device(5)

"""From settings and a folder to the point that training starts from. Most refusals happen here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from jaxmaxq.errors import UserError
from jaxmaxq.files import move_aside
from jaxmaxq.runs import checkpoints, cluster, identity, layers, registry
from jaxmaxq.runs.changes import forbidden_changes
from jaxmaxq.runs.checkpoints import Checkpoint, Facts
from jaxmaxq.runs.engine import Engine
from jaxmaxq.runs.folder import Folder
from jaxmaxq.runs.jobs import pick
from jaxmaxq.runs.layers import Layer
from jaxmaxq.runs.memory import check_memory
from jaxmaxq.runs.population import Populations
from jaxmaxq.runs.progress import Display
from jaxmaxq.runs.recorder import Recorder
from jaxmaxq.runs.reuse import starting_memories
from jaxmaxq.runs.setup import Setup, resolve
from jaxmaxq.runs.snapshot import Snapshot, first_snapshot
from jaxmaxq.task.check import check_description
from jaxmaxq.task.probing import probe
from jaxmaxq.task.task import Task

MOST_CHANGES_SHOWN = 12


@dataclass
class Start:
    setup: Setup
    engine: Engine
    populations: Populations  # of this process's runs
    facts: Facts
    recorder: Recorder


@contextmanager
def new_run(
    folder: Folder | None, given: Sequence[Layer], task: Task | None, display: Display
) -> Iterator[Start]:
    """If it fails before the first generation, nothing is left behind."""
    setup = resolve(given, task)
    facts = _facts_of(setup)
    if folder is None or not cluster.is_leader():
        yield _start(setup, facts, None, Recorder(setup, None), display)
        return
    with folder.locked():
        folder.check_vacant()
        folder.write_config(facts.config)  # first, so that a run killed while compiling can resume
        try:
            start = _start(setup, facts, None, Recorder(setup, folder), display)
        except Exception:
            folder.config.unlink()
            raise
        yield start


@contextmanager
def resumed_run(
    folder: Folder, given: Sequence[Layer], task: Task | None, display: Display
) -> Iterator[Start]:
    with folder.locked() if cluster.is_leader() else nullcontext():
        yield _resume(folder, given, task, display)


def _resume(folder: Folder, given: Sequence[Layer], task: Task | None, display: Display) -> Start:
    checkpoint = _newest_checkpoint(folder, display.tell)
    setup, facts = _same_run(folder, checkpoint, given, task)
    snapshot = checkpoint.snapshot(setup.model) if checkpoint else None
    recorder = Recorder(setup, folder if cluster.is_leader() else None)
    if cluster.is_leader():
        folder.write_config(facts.config)
        if snapshot is None:
            _start_over(folder, display.tell)
        else:
            recorder.go_back_to(facts, snapshot)
    return _start(setup, facts, snapshot, recorder, display)


def _same_run(
    folder: Folder, checkpoint: Checkpoint | None, given: Sequence[Layer], task: Task | None
) -> tuple[Setup, Facts]:
    """The stored run with what is given now, unless that makes it another."""
    stored = folder.written_settings() if checkpoint is None else folder.stored_settings(checkpoint)
    if not stored.values:
        raise UserError(f"{folder.path} has neither a config.yaml nor a sound checkpoint.")
    setup = resolve(given, task, stored)
    # A task may have gained options since the run began.
    usual = layers.from_mapping({"task": registry.defaults(setup.factory) if setup.factory else {}})
    before = _complete(
        usual, layers.from_mapping(checkpoint.facts.config) if checkpoint else stored
    )
    if checkpoint is not None:
        _check_edits(folder, before)
    facts = _facts_of(setup)
    refusal = f"Cannot resume {folder.path}, as it would be another run:"
    _refuse(refusal, forbidden_changes(before.values, layers.from_mapping(facts.config).values))
    if checkpoint is None:
        return setup, facts
    _refuse(refusal, identity.differences(checkpoint.facts.task, facts.task))
    return setup, checkpoint.facts._replace(config=facts.config, task=facts.task)


def _newest_checkpoint(folder: Folder, tell: Callable[[str], None]) -> Checkpoint | None:
    checkpoint = folder.repair(tell) if cluster.is_leader() else None
    (exists,) = cluster.anywhere([checkpoint is not None])  # the others wait for the repair
    if exists and checkpoint is None:
        checkpoint = checkpoints.newest(folder.checkpoints, lambda path, fault: None)
        if checkpoint is None:
            raise UserError(f"To resume, every process must be able to read {folder.path}.")
    return checkpoint


def _check_edits(folder: Folder, before: Layer) -> None:
    """An edit of `config.yaml` that would not count must not be passed over in silence."""
    after = _complete(before, folder.written_settings())
    fix = "Undo that, or delete the file, which is then written anew"
    _refuse(f"{folder.config} was edited. {fix}:", forbidden_changes(before.values, after.values))


def _refuse(reason: str, changes: list[str]) -> None:
    if changes:
        more = ["and more"] * (len(changes) > MOST_CHANGES_SHOWN)
        raise UserError("\n  ".join([reason, *changes[:MOST_CHANGES_SHOWN], *more]))


def _start_over(folder: Folder, tell: Callable[[str], None]) -> None:
    tell(f"{folder.path} has no sound checkpoint, so its run starts over.")
    with folder.writing():
        for path in filter(lambda path: path.exists(), [folder.records, *folder.conclusions]):
            tell(f"The old {path.name} is now {move_aside(path, 'old')}.")


def _complete(*given: Layer) -> Layer:
    """With the defaults of any settings that are newer than the run."""
    return layers.from_mapping(layers.to_config(given).to_dict())


def _facts_of(setup: Setup) -> Facts:
    if not setup.task.checked:
        check_description(setup.task)
    check_memory(setup)
    return Facts(setup.config.to_dict(), identity.describe(setup))


def _start(
    setup: Setup, facts: Facts, snapshot: Snapshot | None, recorder: Recorder, display: Display
) -> Start:
    own = cluster.own_share(len(setup.runs))
    runs = setup.runs[own]
    display.stage("Compiling")
    if snapshot is None and not setup.task.checked:
        probe(setup.task)
    individuals = setup.individuals * len(runs) // len(setup.runs)
    engine = Engine(setup.model, setup.config.compute, individuals)
    if snapshot is None:
        if setup.task.pretraining:
            display.stage("Pretraining skills")
        snapshot = first_snapshot(setup, runs, *starting_memories(setup, runs, engine))
    else:
        snapshot = pick(snapshot, own)
    facts = facts._replace(compile_seconds=facts.compile_seconds + engine.compile_seconds)
    return Start(setup, engine, Populations(setup, runs, engine, snapshot), facts, recorder)

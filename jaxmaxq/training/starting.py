"""From a request and a folder to a loop that is ready. Most refusals happen here."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace

from jaxmaxq.base.arrays import pick
from jaxmaxq.base.errors import UserError
from jaxmaxq.config.request import Request
from jaxmaxq.config.setup import Setup, resolve
from jaxmaxq.engine import cluster
from jaxmaxq.engine.engine import Engine
from jaxmaxq.engine.memory import check_memory
from jaxmaxq.storage import identity
from jaxmaxq.storage.checkpoints import Checkpoint, Metadata
from jaxmaxq.storage.folder import Folder
from jaxmaxq.storage.resuming import reopen
from jaxmaxq.storage.reuse import starting_learners
from jaxmaxq.task.checks.probing import probe
from jaxmaxq.training.loop import Loop
from jaxmaxq.training.populations import Populations, first_snapshot
from jaxmaxq.training.recorder import Recorder

Tell = Callable[[str], None]


@contextmanager
def started(
    request: Request, folder: Folder | None, resume: bool, tell: Tell, stage: Tell
) -> Iterator[Loop]:
    """It holds the folder's lock. A new run that fails to start leaves nothing behind."""
    own_folder = folder if cluster.is_leader() else None
    with own_folder.locked() if own_folder else nullcontext(), ExitStack() as held:
        if resumed := resume and _stored_run(folder, request):
            setup, checkpoint = reopen(resumed, request, tell)
        else:
            setup, checkpoint = resolve(request), None
        if host := setup.task.environment.host:
            held.callback(host.close)
        check_memory(setup)
        if own_folder:
            if not resumed:
                own_folder.check_vacant()
            elif checkpoint is None:
                own_folder.start_over(tell)
            own_folder.write_config(setup.config.to_dict())  # a run killed from here on can resume
        try:
            loop = _loop(setup, checkpoint, own_folder, stage)
        except Exception:
            if own_folder and not resumed:
                own_folder.config.unlink()
            raise
        yield loop


def _stored_run(folder: Folder | None, request: Request) -> Folder | None:
    """None if there is nothing to resume, and the request can start a run instead."""
    if folder is None:
        raise UserError("To resume, name the run's folder with --out.")
    if folder.index.exists():
        raise UserError(f"{folder.path} holds several run folders. Resume it as it was begun.")
    if cluster.anywhere(folder.holds_run()):  # all agree before the leader writes
        return folder
    if request.task is None and not any(layer.values for layer in request.layers):
        raise UserError(f"{folder.path} holds no run to resume. Give settings to start one.")
    return None


def _loop(setup: Setup, checkpoint: Checkpoint | None, folder: Folder | None, stage: Tell) -> Loop:
    own = cluster.own_share(len(setup.runs))
    runs, recorder = setup.runs[own], Recorder(setup, folder, checkpoint) if folder else None
    metadata = Metadata(setup.config.to_dict(), identity.describe(setup))
    stage("Compiling")
    if checkpoint is None and not setup.task.checked:
        probe(setup.task)
    engine = Engine.of(setup, len(runs))
    if checkpoint is None:
        if setup.task.pretraining:
            stage("Pretraining skills")
        start = first_snapshot(setup, runs, *starting_learners(setup, runs, engine))
    else:
        start = pick(checkpoint.snapshot(setup.model), own)
        metadata = replace(checkpoint.metadata, config=metadata.config, task=metadata.task)
    metadata.compile_seconds += engine.compile_seconds
    return Loop(Populations(setup, runs, engine, start), metadata, recorder)

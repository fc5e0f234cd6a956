"""A champion as a `jax.export` file: one function, with the weights as its constants."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import expanded, write_file
from jaxmaxq.compute.arrays import take
from jaxmaxq.hosting.observations import leaves_of_plain, plain
from jaxmaxq.model.model import Model
from jaxmaxq.policy.acting import PolicyParams, act, state_size

PLATFORMS = "cpu", "cuda", "rocm", "tpu"


def write(path: str | Path, model: Model, params: PolicyParams, names: Sequence[str]) -> None:
    """`names` are those of the nodes."""
    path, example = expanded(path), model.observed.example
    lines = np.array([b"", *(f"{name}\n".encode() for name in names)])
    letters = lines.view(np.uint8).reshape(len(lines), -1)

    def champion(state: Array, observation: Tree, step: Array) -> tuple[Array, Array, Array]:
        leaves = leaves_of_plain(example, observation)
        observation = jax.tree.unflatten(jax.tree.structure(example), leaves)
        state, action, _ = act(model, jax.tree.map(jnp.asarray, params), state, observation, step)
        return state, action, take(letters, state[: model.nodes.levels])

    state, step = (jax.ShapeDtypeStruct(shape, np.int32) for shape in [(state_size(model),), ()])
    try:
        export = jax.export.export(jax.jit(champion), platforms=PLATFORMS)
        with _without_source_locations():
            content = export(state, plain(example), step).serialize()
    except (NotImplementedError, ValueError) as error:  # such as a callback into Python
        reason = str(error).partition("\n")[0]
        raise UserError(f"This task's subtasks cannot be exported: {reason}") from None
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file, such as {path / 'champion.jax'}.")
    write_file(path, bytes(content))


@contextmanager
def _without_source_locations() -> Iterator[None]:
    """The file is for passing on, and they would give away the paths on its maker's machine."""
    name = "jax_traceback_in_locations_limit"
    usual = jax.config.values[name]
    jax.config.update(name, 0)
    try:
        yield
    finally:
        jax.config.update(name, usual)

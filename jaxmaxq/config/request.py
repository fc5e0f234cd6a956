"""What a call or a command asks for, and the task that it names."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from jaxmaxq.base.errors import UserError
from jaxmaxq.config import registry, trust
from jaxmaxq.config.layers import Layer, from_mapping, source_of, to_config
from jaxmaxq.config.pinning import pin_paths
from jaxmaxq.task.task import Task

type TaskLike = Task | str | Mapping[str, Any] | None


class Request(NamedTuple):
    """Settings as they were given, and the task if it was passed as an object."""

    layers: Sequence[Layer]
    task: Task | None = None

    @classmethod
    def of(cls, task: TaskLike, /, *layers: Layer, **settings: Any) -> Self:
        """A Python call's `task=` is either the task itself or one more setting."""
        if isinstance(task, Task):
            return cls([*layers, from_mapping(settings)], task)
        if not isinstance(task, str | Mapping | None):
            kind = type(task).__name__
            raise UserError(f"task: expected a Task, a name or a mapping, not {kind}.")
        return cls([*layers, from_mapping({"task": task, **settings})])

    def adding(self, values: Mapping[str, Any]) -> Self:
        """With these settings, by dotted key, over its own."""
        return self._replace(layers=[*self.layers, Layer(dict(values))])


def find_task(
    request: Request, stored: Layer | None = None
) -> tuple[Task, Callable[..., Task] | None, list[Layer]]:
    """The task, the function that made it if one did, and the settings with all its options."""
    name = _task_name(request, stored)
    layers = [_for_task(stored, name)] if stored else []
    if layers and request.task is None:
        trust.check_imports(name, layers[0], request.layers)
    layers += [*request.layers, Layer({"task.name": name})]
    options = to_config(layers).task.model_extra or {}
    if request.task is not None:
        for key in options:
            raise UserError(f"task.{key} has no effect on a task passed as an object.")
        return request.task, None, layers
    moved_paths = pin_paths(layers)
    factory = registry.find(name)
    options = to_config([*layers, moved_paths()]).task.model_extra or {}
    task, options = registry.make(factory, options, partial(source_of, layers))
    trust.remember(name, options)
    return task, factory, [*layers, moved_paths(), from_mapping({"task": options})]


def _task_name(request: Request, stored: Layer | None) -> str:
    if request.task is not None:
        return registry.FROM_PYTHON
    if stored is None or any("task.name" in layer.values for layer in request.layers):
        name = registry.canonical(to_config(request.layers).task.name)
    else:
        name = trust.stored_task(stored)
    if name == registry.FROM_PYTHON:
        raise UserError("This run's task was a Python object. Pass it again, as `task=`.")
    return name


def _for_task(stored: Layer, name: str) -> Layer:
    """A run's settings, without its task's options if the task is now another one."""
    if registry.is_same_function(str(stored.values.get("task.name")), name):
        return stored
    kept = {key: value for key, value in stored.values.items() if not key.startswith("task.")}
    return stored._replace(values=kept)

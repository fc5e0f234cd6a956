"""A sweep over a task's options. Each task compiles by itself, and so is a request of its own."""

import itertools
import json
import math
from typing import Any, NamedTuple

from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import file_name
from jaxmaxq.base.yaml_files import without_doubts
from jaxmaxq.config.layers import merge, to_config
from jaxmaxq.config.request import Request

MOST_TASKS = 256


class SweptTask(NamedTuple):
    folder: str  # inside the sweep's
    point: dict[str, Any]  # its values of the swept options; none without such a sweep
    request: Request


def swept_tasks(request: Request) -> list[SweptTask]:
    to_config(request.layers)
    sweep = {
        k: x for k, x in merge(request.layers).get("sweep", {}).items() if k.startswith("task.")
    }
    if (count := math.prod(map(len, sweep.values()))) > MOST_TASKS:
        raise UserError(f"The sweep makes {count:,} tasks, and the limit is {MOST_TASKS}.")
    typed = [dict(zip(sweep, x, strict=True)) for x in itertools.product(*sweep.values())]
    points = [json.loads(json.dumps(without_doubts(x), default=str)) for x in typed]
    names = list(map(_folder, points))
    if len({name.casefold() for name in names}) < count:
        names = [f"task-{k}" for k in range(count)]
    return list(map(SweptTask, names, points, map(request.adding, typed)))


def _folder(point: dict[str, Any]) -> str:
    pairs = (f"{key.removeprefix('task.')}={value}" for key, value in point.items())
    return file_name(",".join(pairs)) if point else ""

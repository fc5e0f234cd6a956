"""Foraging with more walls or more subtasks, for `scaling.py`."""

from dataclasses import replace

import numpy as np
from jaxmaxq_envs import cyber_rodent
from jaxmaxq_envs.cyber_rodent.arena import load_arena


def more_walls(times: int = 10):
    """e3 with each wall cut into pieces, so that only the work differs."""
    arena = load_arena("e3").model_dump()
    points = (np.linspace(wall[:2], wall[2:], times + 1) for wall in arena["walls"])
    walls = [wall for cut in points for wall in np.hstack([cut[:-1], cut[1:]]).tolist()]
    return cyber_rodent.make_task(arena | {"walls": walls})


def more_subtasks(times: int = 10):
    """Copies of every subtask under the one root. Each individual learns its own skills."""
    task = cyber_rodent.make_task("e3", pretrain=False)
    root, *others = task.subtasks
    copies = [
        replace(
            s, name=f"{s.name}_{k}", parents=[p if p == "root" else f"{p}_{k}" for p in s.parents]
        )
        for k in range(times)
        for s in others
    ]
    return replace(task, subtasks=[root, *copies], hierarchies={}, defaults={})

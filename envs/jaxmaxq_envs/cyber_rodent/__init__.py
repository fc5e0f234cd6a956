"""Foraging with the Cyber Rodent: find a battery, capture it, and bring it to the nest."""

from typing import Annotated

from pydantic import Field

from jaxmaxq import Environment, Lesson, Task
from jaxmaxq_envs.cyber_rodent import robot, subtasks
from jaxmaxq_envs.cyber_rodent.arena import BUILT_IN, ArenaSetting, load_arena
from jaxmaxq_envs.cyber_rodent.drawing import draw

STEP_LIMIT = 2000
LESSON_BETAS, LESSON_TRIALS = (2.0, 5.0, 10.0, 20.0, 50.0), 20


def make_task(
    arena: ArenaSetting = "e1",
    skill_discount: Annotated[float, Field(ge=0, lt=1)] = 0.8,
    pretrain: bool = True,
) -> Task:
    """The paper's task.

    Args:
        arena: `e1`, `e2`, `e3`, a YAML file, or its content as a mapping.
        skill_discount: How far Avoid and Wander look ahead.
        pretrain: If false, each individual learns the skills along with everything else.
    """
    layouts = [load_arena(name) for name in (arena, *BUILT_IN)]
    # One shape for all four, so that one program serves pretraining and evolution.
    walls = -(-max(len(layout.segments) for layout in layouts) // 16) * 16
    batteries = max(len(layout.batteries) for layout in layouts)
    own, *classrooms = (layout.arrays(walls, batteries) for layout in layouts)
    lessons = [
        Lesson(subtasks.NAIVE, LESSON_TRIALS, beta, classroom)
        for beta in LESSON_BETAS
        for classroom in classrooms
    ]
    return Task(
        Environment(robot.reset, robot.step, STEP_LIMIT, own, robot.restart, robot.UNIFORMS, draw),
        [*subtasks.composites(), *subtasks.skills(skill_discount)],
        fitness="steps",
        hierarchies={"naive": subtasks.NAIVE, "reference": subtasks.REFERENCE},
        pretraining=lessons if pretrain else (),
        greedy=False,
        checked=True,
        defaults={"evolution": {"initial": ["naive"]}},
    )

"""Foraging with the Cyber Rodent: find a battery, capture it, and bring it to the nest."""

from typing import Annotated

from pydantic import Field

from jaxmaxq import Environment, Lesson, Task, generalist
from jaxmaxq_envs.cyber_rodent import robot, subtasks
from jaxmaxq_envs.cyber_rodent.arena import BUILT_IN, ArenaSetting, load_arena
from jaxmaxq_envs.cyber_rodent.drawing import draw

STEP_LIMIT = 2000
LESSON_BETAS, LESSON_TRIALS = (2.0, 5.0, 10.0, 20.0, 50.0), 20


def make_task(
    arena: ArenaSetting = "e1",
    skill_discount: Annotated[float, Field(ge=0, lt=1)] = 0.8,
    pretrain: bool = True,
    discover: bool = False,
) -> Task:
    """The paper's task.

    Args:
        arena: `e1`, `e2`, `e3`, a YAML file, or its content as a mapping. With a list of them,
            each trial is in one, at random.
        skill_discount: How far Avoid and Wander look ahead.
        pretrain: If false, each individual learns the skills along with everything else.
        discover: Leave out the paper's composites, and let evolution build its own from events.
    """
    arenas = arena if isinstance(arena, list | tuple) else [arena]
    layouts = [load_arena(name) for name in (*BUILT_IN, *arenas)]
    # One shape for all, so that one program serves pretraining and evolution.
    walls = -(-max(len(layout.segments) for layout in layouts) // 16) * 16
    batteries = max(len(layout.batteries) for layout in layouts)
    arrays = [layout.arrays(walls, batteries) for layout in layouts]
    classrooms, own = arrays[: len(BUILT_IN)], arrays[len(BUILT_IN) :]
    skills, named = subtasks.skills(skill_discount), {} if discover else subtasks.HIERARCHIES
    lessons = [
        Lesson(named.get("naive", {"root": subtasks.SKILLS}), LESSON_TRIALS, beta, classroom)
        for beta in LESSON_BETAS
        for classroom in classrooms
    ]
    task = Task(
        Environment(
            robot.reset, robot.step, STEP_LIMIT, own[0], robot.restart, robot.UNIFORMS, draw
        ),
        subtasks.from_events(skills) if discover else [*subtasks.composites(), *skills],
        fitness="steps",
        hierarchies=named,
        pretraining=lessons if pretrain else (),
        greedy=False,
        checked=True,
        defaults={
            "learning": {"rule": "paper"},
            "paper": {} if discover else {"evolution": {"initial": ["naive"]}},
        },
    )
    return generalist(task, own) if len(own) > 1 else task

"""Every setting, with its default and its range. A task may have defaults of its own."""

import reprlib
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from jaxmaxq.base.errors import UserError
from jaxmaxq.base.schema import Schema

MAX_RUNS = 100_000
COLDEST = 1e30

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=COLDEST)]
Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
OneOrMore = BeforeValidator(lambda v: [v] if isinstance(v, str | dict) else () if v is None else v)


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if not 0.01 <= pair[0] <= pair[1]:
        raise ValueError(f"expected [low, high] with 0.01 <= low <= high, not {list(pair)}.")
    return pair


def _count_or_all(value: object) -> object:
    """One message, where pydantic would give one for each member of the union."""
    if value in (None, "all") or (isinstance(value, int | float) and value >= 1 and not value % 1):
        return value
    raise ValueError(f"expected a whole number from 1, or `all`, not {reprlib.repr(value)}.")


class TaskSettings(Schema):
    """Further keys are the arguments of the function that makes the task."""

    model_config = ConfigDict(extra="allow")

    name: str = "cyber_rodent"
    """A built-in task, `module:function` or `file.py:function`."""


class EvolutionSettings(Schema):
    population: int = Field(16, ge=1, le=10_000)
    """Hierarchies in each generation."""
    generations: int = Field(10_000, ge=0, le=1_000_000)
    """The most generations of a run; 40 for `method=paper`. With 0, the first hierarchy is scored
    untrained."""
    max_env_steps: int | None = Field(4_000_000, ge=1, le=2**62)
    """A run's budget: no generation starts after it is spent. None for `method=paper`."""
    overdraft: Share = 0.1
    """The share by which the adaptive search may pass the budget, to finish a generation."""
    steps: int | None = Field(None, ge=1, le=10**8)
    """With `hierarchy`: a generation has trials for about so many steps, or for a twentieth of
    those so far, and the last ends at the budget. By default 1,000 if you set the budget, and
    neither `trials` nor `generations`."""
    stop_when_converged: bool = False
    """Stop once the best half of the population has one structure; on for `method=paper`."""
    elites: int | None = Field(None, ge=0)
    """How many of the best go on unchanged; by default a quarter. For `method=paper`."""
    tournament: int = Field(2, ge=1, le=100)
    """Contestants for each parent's place. For `method=paper`."""
    may_shrink: bool = True
    """Crossover may bring a child that the parent has already, which just drops the old one.
    For `method=paper`."""
    always_reset: bool = True
    """Crossover resets what stands above a leaf even if the leaf replaces itself. For
    `method=paper`."""
    inheritance: Annotated[Literal["lamarckian", "darwinian"], Lower] = "lamarckian"
    """Whether children inherit what was learned, or only structure."""
    trials: int = Field(16, ge=1, le=10_000_000)
    """The least trials of a held-out lifetime and, for `method=paper`, the trials of each
    individual in a generation."""
    counted_trials: Annotated[int | Literal["all"] | None, BeforeValidator(_count_or_all)] = None
    """How many of the last trials make the fitness, or `all`; by default half."""
    initial: Annotated[tuple[Any, ...], OneOrMore] = ()
    """Hierarchies to put in the first population: names, files or mappings."""
    density: Annotated[tuple[Share, Share], AfterValidator(_rising)] = (0.25, 0.8)
    """The range of the share of edges that a random first hierarchy keeps. For
    `method=paper`."""

    @property
    def budget(self) -> int:
        return self.max_env_steps or 2**62

    @property
    def elite_count(self) -> int:
        return max(1, self.population // 4) if self.elites is None else self.elites

    @property
    def counted(self) -> int:
        if self.counted_trials == "all":
            return self.trials
        return self.counted_trials or -(-self.trials // 2)

    def check(self) -> None:
        """Limits that one setting puts on another."""
        for name, value, limit_name, limit in [
            ("elites", self.elite_count, "population", self.population),
            ("initial", len(self.initial), "population", self.population),
            ("counted_trials", self.counted, "trials", self.trials),
        ]:
            if value > limit:
                most = f"evolution.{limit_name} ({limit})"
                raise UserError(f"evolution.{name}: expected at most {most}, not {value}.")


Part = Literal[
    "mutation",
    "trimming",
    "novelty",
    "parsimony",
    "anchor",
    "racing",
    "patience",
    "settling",
    "evidence",
    "confirmation",
]


class SearchSettings(Schema):
    """For `method=adaptive`."""

    steps: int = Field(1000, ge=1, le=10**8)
    """The steps of a newborn's first life. Its last trial is played to the end, or the cutoff."""
    without: Annotated[tuple[Part, ...], OneOrMore] = ()
    """Parts of the search to leave out, for an ablation."""


class LearningSettings(Schema):
    algorithm: Annotated[Literal["maxq-q", "maxq-0"], Lower] = "maxq-q"
    """MAXQ-0 ignores pseudo-rewards, and so needs only one completion function."""
    rule: Annotated[Literal["robust", "paper"], Lower] = "robust"
    """Ours needs no tuning to a task's rewards. The paper's has other defaults, as given below."""
    alpha: Share | None = None
    """The composites' learning rate, at most. By default 1 where it falls with the visits, as in
    the robust rule's tables and RBFs, and otherwise 0.1."""
    leaf_alpha: Share | None = None
    """The leaves' learning rate, at most; by default 1 or 0.2, as for `alpha`."""
    gamma: Share | None = None
    """The discount of the completion functions. By default the search chooses it; 0.95 for the
    paper's rule."""
    beta_start: Positive = COLDEST
    """A composite's first inverse temperature. By default so high that selection is ε-greedy; 1 for
    the paper's rule, or if you set its growth or cap."""
    beta_growth: float = Field(1.03, ge=1, le=1e6)
    """The factor on a composite's β each time that it ends."""
    beta_max: Positive = COLDEST
    """The cap on β; 10,000 for the paper's rule."""
    leaf_beta: Positive = COLDEST
    """The skills' inverse temperature; 50 for the paper's rule."""
    epsilon: Share = 0.1
    """Selection turns ε-greedy once the best choice's probability would pass 1 − ε; 0.02 for the
    paper's rule."""
    epsilon_max: Share = 1.0
    """Under the robust rule, each trial of practice has its own ε, from `epsilon` up to this."""
    advantage: float = Field(0.8, ge=0, lt=1)
    """Under the robust rule, the share of an action's shortfall from the best that is taken off its
    target. With 0 it is plain Q-learning."""
    all_states: int = Field(0, ge=0, le=10_000)
    """How many of the latest states that a child passed through share its update."""
    most_weights: int | None = Field(2**23, ge=1)
    """If the default tables and grids of all subtasks would hold more, the large ones become an
    `AutoSum`."""
    bonus: float = Field(0.1, ge=0, le=COLDEST)
    """For `baseline=flat_bonus`: the reward for an event's first time in a trial. Under the robust
    rule it is a share of the largest return so far."""


class ReuseSettings(Schema):
    skills: str | None = None
    """A run's folder. Its pretrained skills are used, frozen, in place of pretraining."""
    weights: str | None = None
    """A run's folder. The first population starts from its champion's weights."""
    frozen: Annotated[tuple[str, ...], OneOrMore] = ()
    """Subtasks that neither learn nor are reset."""


class EvaluationSettings(Schema):
    repeats: int = Field(16, ge=1, le=100_000)
    """Held-out lifetimes of each champion."""
    greedy: bool | None = None
    """Whether the champion stops exploring, in its score and when loaded; by default as the task
    says."""
    polling: bool = False
    """The champion chooses afresh from the root at every step."""
    target: float | None = Field(None, allow_inf_nan=False)
    """The score to which `compare` counts steps. By default it is 95% of the way from random play
    to the best method's."""


class CheckpointSettings(Schema):
    every_seconds: float | None = Field(None, ge=0)
    """The time between checkpoints; by default 60 s, or 20 times as long as the last one took."""
    keep: int = Field(3, ge=2)
    """How many of the newest are kept."""


class ComputeSettings(Schema):
    device: Annotated[Literal["auto", "cpu", "gpu", "tpu"], Lower] = "auto"
    """Where to train. `auto` takes an accelerator only for a job that is large enough."""
    lanes: int | None = Field(None, ge=1, le=2**20)
    """Individuals that `vmap` advances together: 1 on a CPU, up to 16,384 on an accelerator."""
    threads: int | None = Field(None, ge=1, le=4096)
    """Blocks that run at once on a CPU; by default one for each core."""


class Config(Schema):
    task: TaskSettings = TaskSettings()
    method: Annotated[Literal["adaptive", "paper"], Lower] = "adaptive"
    """The search: ours, or that of the paper."""
    seed: int = Field(0, ge=0, lt=2**62)
    """Run k has the seed `seed + k`."""
    runs: int = Field(1, ge=1, le=MAX_RUNS)
    """Independent evolutions, for each point of the sweep."""
    hierarchy: Any = None
    """Train this one hierarchy, without evolution: a name, a file or a mapping. Under the robust
    rule it gets up to 1,000 generations of 256 trials, and 4,000,000 steps, unless you set the
    budget."""
    baseline: Annotated[Literal["flat", "flat_bonus"] | None, Lower] = None
    """Train a flat learner that calls every leaf and sees every input, as `compare` does."""
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field({})
    """Values to try for task, learning and evolution settings, in every combination."""
    ranges: dict[str, list[tuple[float, float] | None]] | Literal["declared"] = Field({})
    """A record of the inputs' ranges, as a new run measures them. With `declared` nothing is
    measured, and missing bounds are -1 and 1."""
    evolution: EvolutionSettings = EvolutionSettings()
    search: SearchSettings = SearchSettings()
    learning: LearningSettings = LearningSettings()
    reuse: ReuseSettings = ReuseSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    checkpoint: CheckpointSettings = CheckpointSettings()
    compute: ComputeSettings = ComputeSettings()

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


SECTIONS: dict[str, type[Schema]] = {
    name: type(field.default)
    for name, field in Config.model_fields.items()
    if isinstance(field.default, Schema)
}
FIELDS = {name: field for name, field in Config.model_fields.items() if name not in SECTIONS} | {
    f"{section}.{name}": field
    for section, schema in SECTIONS.items()
    for name, field in schema.model_fields.items()
}
"""Every setting by its dotted key, apart from a task's own."""

_SHARED_BY_ALL_RUNS = {
    "learning.algorithm",
    "learning.rule",
    "learning.all_states",
    "learning.most_weights",
    "evolution.initial",
}
SWEEPABLE = {k for k in FIELDS if k.startswith(("learning.", "evolution."))} - _SHARED_BY_ALL_RUNS

MAY_RISE = "evolution.generations", "evolution.max_env_steps"
MAY_CHANGE = (
    *("checkpoint.every_seconds", "checkpoint.keep", "compute.device", "compute.threads"),
    "evaluation.target",
)
"""When a run is resumed."""

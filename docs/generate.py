"""Rewrites the parts of the manual that come from the code: `python docs/generate.py`.

Such a part stands between `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import inspect
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

import jaxmaxq
from jaxmaxq import experiments, reports
from jaxmaxq.config.settings import FIELDS, SECTIONS, Config

PART = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
TYPES = {
    "array": "list",
    "boolean": "`true`, `false`",
    "null": "`null`",
    "object": "mapping",
    "string": "text",
}
NOT_CALLED = {
    "Approximator",
    "Comparison",
    "Policy",
    "Result",
    "RunResult",
    "Schema",
    "Standing",
    "ValueFunction",
}
"""Classes that users receive or subclass."""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    escaped = ([cell.replace("|", r"\|") for cell in row] for row in [header, *rows])
    lines = [f"| {' | '.join(row)} |" for row in escaped]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def allowed(schema: dict[str, Any]) -> str:
    """A JSON schema in a few words."""
    if "anyOf" in schema:
        return ", ".join(filter(None, map(allowed, schema["anyOf"])))
    if choices := schema.get("enum", [schema["const"]] if "const" in schema else []):
        return ", ".join(f"`{choice}`" for choice in choices)
    kind = schema.get("type", "")
    limits = [(sign, schema[key]) for key, sign in BOUNDS.items() if key in schema]
    shown = [f"{sign} {limit:,.10g}" for sign, limit in limits if limit < 1e15]  # else no matter
    return " ".join([TYPES.get(kind, kind), " and ".join(shown)]).strip()


def settings() -> Iterator[str]:
    for section, schema in {"": Config, **SECTIONS}.items():
        defaults, rows = schema().model_dump(mode="json"), []
        for name, described in schema.model_json_schema()["properties"].items():
            if (key := f"{section}.{name}".lstrip(".")) in FIELDS:
                default = json.dumps(defaults[name]).strip('"')
                meaning = " ".join(described["description"].split())
                rows.append([f"`{key}`", f"`{default}`", allowed(described), meaning])
        yield f"### {section.capitalize() or 'The run'}"
        yield table(["Key", "Default", "Allowed", "Meaning"], rows)


def summary(thing: object) -> str:
    """The first paragraph of its own docstring."""
    first = inspect.cleandoc(thing.__doc__ or "").partition("\n\n")[0]
    is_prose = not re.match(r"(Args|Attributes):|\w+\(.*\)$", first)  # the last is a dataclass's
    return " ".join(first.split()) if is_prose else ""


def call(name: str, thing: Any) -> str:
    """How it is called, without types."""
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception | str)):
        return f"`{name}`"
    signature = inspect.signature(thing)
    parameters = [
        parameter.replace(annotation=parameter.empty, default=_shown(parameter.default))
        for parameter in signature.parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return f"`{name}{inspect.Signature(parameters)}`".replace("Ellipsis", "...")


def _shown(default: object) -> object:
    is_short = default is inspect.Parameter.empty or re.fullmatch(r"[^<]{1,20}", repr(default))
    return default if is_short else ...


def members(cls: type) -> Iterator[list[str]]:
    """Its own public methods and properties that have a docstring."""
    own = [vars(base) for base in reversed(cls.__mro__) if base.__module__.startswith("jaxmaxq")]
    for name in dict.fromkeys(name for names in own for name in names):
        member = getattr(cls, name, None)
        is_code = inspect.isroutine(member) or isinstance(member, property)
        if is_code and not name.startswith("_") and summary(member):
            yield [call(f"{cls.__name__}.{name}", member), summary(member)]


def describes_a_task(name: str) -> bool:
    thing = getattr(jaxmaxq, name)
    homes = "jaxmaxq.task", "jaxmaxq.approximators", "jaxmaxq.base.schema"
    return name != "Hierarchy" and (get_args(thing) or [thing])[0].__module__.startswith(homes)


def entries(name: str, thing: Any, with_members: bool = False) -> Iterator[list[str]]:
    if kinds := get_args(thing):
        yield [f"`{name}`", "Any of " + ", ".join(f"`{kind.__name__}`" for kind in kinds) + "."]
    else:
        yield [f"`{name}`" if name in NOT_CALLED else call(name, thing), summary(thing)]
    if with_members and inspect.isclass(thing):
        yield from members(thing)


def api() -> Iterator[str]:
    topics: dict[str, list[list[str]]] = {"Describing a task": [], "Training, and its results": []}
    for name, thing in public(jaxmaxq):
        if describes_a_task(name):
            topics["Describing a task"] += entries(name, thing)
        else:
            topics["Training, and its results"] += entries(name, thing, with_members=True)
    for module in experiments, reports:
        topics[f"`{module.__name__}`"] = [
            [f"`{name}`" if inspect.isclass(thing) else call(name, thing), summary(thing)]
            for name, thing in public(module)
        ]
    for topic, own in topics.items():
        yield f"## {topic}"
        yield table(["Name", "Meaning"], own)


def public(module: ModuleType) -> list[tuple[str, Any]]:
    names = getattr(module, "__all__", None) or [x for x in vars(module) if not x.startswith("_")]
    named = [(name, getattr(module, name)) for name in sorted(names, key=str.lower)]
    return [(name, thing) for name, thing in named if not inspect.ismodule(thing)]


def current(text: str) -> str:
    """A page, with its generated parts written anew."""
    writers = {"settings": settings, "api": api}
    return PART.sub(lambda part: "\n\n".join([part[1][:-1], *writers[part[2]](), part[3]]), text)


if __name__ == "__main__":
    for page in Path(__file__).parent.glob("*.md"):
        if (text := current(old := page.read_text(encoding="utf-8"))) != old:
            page.write_text(text, encoding="utf-8", newline="\n")

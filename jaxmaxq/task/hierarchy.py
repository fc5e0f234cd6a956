"""A hierarchy as a plain value."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import expanded
from jaxmaxq.base.yaml_files import read_yaml, write_yaml

_BOX = "margin:2px 0;padding:2px 9px;border:1px solid #8888;border-radius:6px;"
_BRACKET = "margin:3px 0 3px 8px;padding-left:10px;border-left:2px solid #888;border-radius:10px"


def subtask_of(call: str) -> str:
    """`navigate` for `navigate(source)`."""
    return call.partition("(")[0]


class Branch(NamedTuple):
    call: str
    label: str
    children: list["Branch"]


class Hierarchy(Mapping[str, tuple[str, ...]]):
    """An immutable mapping from each composite to its children. It prints as a tree.

    Two hierarchies are equal if they hold the same edges, in whatever order.
    """

    def __init__(self, children: Mapping[str, Sequence[str]]) -> None:
        if not isinstance(children, Mapping):
            raise UserError("A hierarchy maps each composite to its children: `root: [a, b]`.")
        for parent, names in children.items():
            if not isinstance(names, list | tuple) or not all(isinstance(x, str) for x in names):
                fault = "must be a list of names, such as [a, b]"
                raise UserError(f"The children of '{parent}' {fault}.")
        self._children = {str(k): tuple(dict.fromkeys(names)) for k, names in children.items()}

    @classmethod
    def load(cls, path: str | Path) -> "Hierarchy":
        return cls(read_yaml(Path(path)))

    def save(self, path: str | Path) -> None:
        """As YAML, which the settings `hierarchy` and `evolution.initial` accept."""
        write_yaml(expanded(path), self.to_dict())

    @property
    def edges(self) -> frozenset[tuple[str, str]]:
        return frozenset((parent, child) for parent in self for child in self[parent])

    def to_dict(self) -> dict[str, list[str]]:
        """Plain data for JSON or YAML."""
        return {parent: list(names) for parent, names in self.items()}

    def to_dot(self, use: Mapping[tuple[str, str], float] | None = None) -> str:
        """For Graphviz. An edge's `use`, from 0 to 1, sets its width."""

        def quoted(name: str) -> str:
            return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'

        lines = ['node [shape=box, style=rounded, fontname="sans-serif"]']
        lines += [f'{quoted(name)} [style="rounded,filled", fillcolor="#BFE1F6"]' for name in self]
        for parent, calls in self.items():
            for call in calls:
                child = subtask_of(call)
                marks = [f"label={quoted(call.removeprefix(child))}"] * (call != child)
                if use is not None:
                    share = use.get((parent, call), 0)
                    marks.append(f"penwidth={1 + 5 * share:.2f}" if share else "style=dashed")
                listed = f" [{', '.join(marks)}]" if marks else ""
                lines.append(f"{quoted(parent)} -> {quoted(child)}{listed}")
        return "digraph hierarchy {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"

    def unfold(self) -> list[Branch]:
        """As trees, of which a legal hierarchy has one. A composite's children come only once."""
        called = {subtask_of(child) for _, child in self.edges}
        shown: set[str] = set()

        def branch(call: str) -> Branch:
            name = subtask_of(call)
            children = self.get(name, ())
            if children and name in shown:
                return Branch(call, f"{call} (as above)", [])
            shown.add(name)
            return Branch(call, call, [branch(child) for child in children])

        tops = sorted(self, key=called.__contains__)  # a cycle has no uncalled top
        return [branch(top) for top in tops if top not in shown]

    def __getitem__(self, parent: str) -> tuple[str, ...]:
        return self._children[parent]

    def __iter__(self) -> Iterator[str]:
        return iter(self._children)

    def __len__(self) -> int:
        return len(self._children)

    def __eq__(self, other: object) -> bool:
        try:
            return isinstance(other, Mapping) and self.edges == Hierarchy(other).edges
        except UserError:
            return False

    def __hash__(self) -> int:
        return hash(self.edges)

    def __repr__(self) -> str:
        return f"Hierarchy({self.to_dict()})"

    def __str__(self) -> str:
        def lines(branch: Branch, first: str, rest: str) -> Iterator[str]:
            yield first + branch.label
            for k, child in enumerate(branch.children, 1):
                fork, stem = ("└── ", "    ") if k == len(branch.children) else ("├── ", "│   ")
                yield from lines(child, rest + fork, rest + stem)

        return "\n".join(line for top in self.unfold() for line in lines(top, "", ""))

    def _repr_html_(self) -> str:
        def boxes(branch: Branch) -> str:
            style = _BOX + "background:#2a8fd633" * (subtask_of(branch.call) in self)
            below = "".join(map(boxes, branch.children))
            return (
                f'<div style="display:flex;align-items:center">'
                f'<span style="{style}">{escape(branch.label)}</span>'
                + (f'<div style="{_BRACKET}">{below}</div>' if below else "")
                + "</div>"
            )

        return "".join(map(boxes, self.unfold()))

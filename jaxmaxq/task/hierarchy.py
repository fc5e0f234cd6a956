"""A hierarchy as a plain value."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from jaxmaxq.errors import UserError
from jaxmaxq.files import read_yaml, write_yaml


def subtask_of(call: str) -> str:
    """`navigate` for `navigate(source)`."""
    return call.partition("(")[0]


class Hierarchy(Mapping[str, tuple[str, ...]]):
    """An immutable mapping from each composite to its children. It prints as a tree.

    Two hierarchies are equal if they hold the same edges, in whatever order.
    """

    def __init__(self, children: Mapping[str, Sequence[str]]) -> None:
        if not isinstance(children, Mapping):
            raise UserError("A hierarchy maps each composite to its children: `root: [a, b]`.")
        for parent, names in children.items():
            if not isinstance(names, list | tuple) or not all(isinstance(x, str) for x in names):
                raise UserError(
                    f"The children of '{parent}' must be a list of names, such as [a, b]."
                )
        self._children = {str(k): tuple(dict.fromkeys(names)) for k, names in children.items()}

    @classmethod
    def load(cls, path: str | Path) -> "Hierarchy":
        return cls(read_yaml(Path(path)))

    def save(self, path: str | Path) -> None:
        """As YAML, which the settings `hierarchy` and `evolution.initial` accept."""
        write_yaml(Path(path), self.to_dict())

    @property
    def edges(self) -> frozenset[tuple[str, str]]:
        return frozenset((parent, child) for parent in self for child in self[parent])

    def to_dict(self) -> dict[str, list[str]]:
        """Plain data for JSON or YAML."""
        return {parent: list(names) for parent, names in self.items()}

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
        called = {subtask_of(child) for _, child in self.edges}
        shown: set[str] = set()

        def lines(call: str, first: str, rest: str) -> Iterator[str]:
            name = subtask_of(call)
            children = self.get(name, ())
            if children and name in shown:
                yield f"{first}{call} (as above)"
                return
            shown.add(name)
            yield first + call
            for k, child in enumerate(children, 1):
                branch, stem = ("└── ", "    ") if k == len(children) else ("├── ", "│   ")
                yield from lines(child, rest + branch, rest + stem)

        tops = sorted(self, key=called.__contains__)  # a cycle has no uncalled top
        return "\n".join(line for top in tops if top not in shown for line in lines(top, "", ""))

"""What a hierarchy's mask holds after its edges, and how that reads in words.

A composite's label is its name or, if discovered, its conditions, and then any state abstraction:
`while carrying and not nest_visible`, `until aboard seeing cell and passenger`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np

from jaxmaxq.base.arrays import Indices, Mask, Tree, ragged
from jaxmaxq.base.errors import UserError, suggest
from jaxmaxq.task.discovery import CLAUSES, OPENINGS, Discovered
from jaxmaxq.task.subtasks import Composite

KEYWORDS = *OPENINGS, "seeing", "and", "not", "nothing"


class Genes:
    """The layout of a graph's masks, whose edges have the given `parents`.

    Attributes:
        discovered: The slots whose conditions evolve.
        readers: The function of each of the `events`.
        conditions: [discovered, 2, 2 × events] Their places in a mask. See `Discovered`.
        hidden: For each slot whose inputs evolve, the places that say which it does not see.
        most: For some of those, how many it may see. Of any more, it sees the first.
        owner: [width] The composite that each place belongs to; for an edge, its parent.
    """

    def __init__(self, composites: Sequence[Composite], parents: Sequence[int]) -> None:
        owners = list(parents)

        def places(slot: int, count: int) -> Indices:
            owners.extend([slot] * count)
            return np.arange(len(owners) - count, len(owners))

        discovered = {k: x for k, x in enumerate(composites) if isinstance(x, Discovered)}
        self.discovered = list(discovered)
        self.readers = discovered[self.discovered[0]].events if discovered else {}
        self.events = list(self.readers)
        self._literals = [*self.events, *(f"not {name}" for name in self.events)]
        shape = len(discovered), len(CLAUSES), len(self._literals)
        self.conditions = np.array([places(k, shape[1] * shape[2]) for k in discovered], int)
        self.conditions = self.conditions.reshape(shape)
        self._names = [composite.name for composite in composites]
        self.most = {k: most for k, c in enumerate(composites) if (most := _most_inputs(c))}
        self._inputs = {
            k: [x.name for x in c.all_inputs()]
            for k, c in enumerate(composites)
            if c.evolves_inputs or k in self.most
        }
        self.hidden = {k: places(k, len(names)) for k, names in self._inputs.items()}
        self.owner = np.array(owners)
        for names in (self.events, *self._inputs.values()):
            _check_words(names)

    def in_effect(self, mask: Tree) -> Tree:
        """The mask, in NumPy or JAX, with the inputs hidden for which a slot has no room."""
        if not self.most:
            return mask
        places = ragged([self.hidden[slot] for slot in self.most], filler=0)
        is_over = (~mask[places]).cumsum(1) > np.array(list(self.most.values()))[:, None]
        entry = np.full(len(self.owner), -1)
        for row, slot in enumerate(self.most):
            entry[self.hidden[slot]] = row * places.shape[1] + np.arange(len(self.hidden[slot]))
        return mask | is_over.ravel()[entry] & (entry >= 0)

    def labels(self, mask: Mask, held: Iterable[int]) -> dict[int, str]:
        """Of the composites in the slots `held`. Twins are numbered."""
        labels, seen, mask = {}, Counter[str](), self.in_effect(mask)
        for slot in held:
            label = self._conditions(mask, slot) + self._abstraction(mask, slot)
            seen[label] += 1
            labels[slot] = label if seen[label] == 1 else f"{label} #{seen[label]}"
        return labels

    def is_discovered(self, label: str) -> bool:
        return bool(self.discovered) and label.partition(" ")[0] in OPENINGS

    def name_in(self, label: str) -> str:
        """A designed composite's name, without what it sees."""
        return label.partition(" seeing ")[0] if self.hidden else label

    def write(self, mask: Mask, slot: int, label: str) -> None:
        """Give a slot the conditions and inputs that a label names."""
        words = re.sub(r" #\d+$", "", label.removeprefix(self._names[slot]))
        head, *parts = re.split(r"(?:^| )(while|until|seeing) ", words)
        clauses = dict(zip(parts[::2], parts[1::2], strict=True))
        if head not in ("", "always") or 2 * len(clauses) < len(parts):
            example = "while a and not b until c seeing x and y"
            raise UserError(f"'{label}': expected each clause at most once, as in '{example}'.")
        for keyword, text in clauses.items():
            named = [] if text == "nothing" else text.split(" and ")
            if keyword == "seeing" and slot in self.hidden:
                mask[self.hidden[slot]] = ~_among(named, self._inputs[slot], "input", label)
                if len(named) > self.most.get(slot, len(named)):
                    raise UserError(f"'{label}': its most_inputs is {self.most[slot]}.")
            elif keyword != "seeing" and slot in self.discovered:
                places = self.conditions[self.discovered.index(slot), CLAUSES.index(keyword)]
                mask[places] = _among(named, self._literals, "event", label)
            else:
                fixed = "inputs" if keyword == "seeing" else "conditions"
                raise UserError(f"'{label}': the {fixed} of this subtask do not evolve.")

    def _conditions(self, mask: Mask, slot: int) -> str:
        if slot not in self.discovered:
            return self._names[slot]
        clauses = zip(CLAUSES, mask[self.conditions[self.discovered.index(slot)]], strict=True)
        said = [f"{word} {_listed(self._literals, own)}" for word, own in clauses if own.any()]
        return " ".join(said) or "always"

    def _abstraction(self, mask: Mask, slot: int) -> str:
        if slot not in self.hidden or not mask[self.hidden[slot]].any():
            return ""
        return f" seeing {_listed(self._inputs[slot], ~mask[self.hidden[slot]]) or 'nothing'}"


def _most_inputs(composite: Composite) -> int | None:
    """None unless that is a limit."""
    most = composite.most_inputs
    if most is not None and (isinstance(most, bool) or not isinstance(most, Integral) or most < 1):
        raise UserError(f"`most_inputs` must be a whole number from 1 on, not {most!r}.")
    return most if most and most < len(composite.all_inputs()) else None


def _listed(names: Sequence[str], chosen: Mask) -> str:
    return " and ".join(name for name, flag in zip(names, chosen, strict=True) if flag)


def _among(named: Sequence[str], names: Sequence[str], kind: str, label: str) -> Mask:
    for name in named:
        if name not in names:
            raise UserError(f"'{label}': there is no {kind} '{name}'. {suggest(name, names)}")
    return np.isin(names, named)


def _check_words(names: Sequence[str]) -> None:
    for name in names:
        if not isinstance(name, str) or not name.isidentifier() or name in KEYWORDS:
            raise UserError(
                f"{name!r} cannot name an event or an input that evolves. Use one word, such as "
                f"door_open, other than {', '.join(KEYWORDS)}."
            )
        if names.count(name) > 1:
            raise UserError(f"Two inputs that evolve are named '{name}'.")

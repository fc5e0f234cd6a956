"""A result in words and tables, for a terminal or a notebook."""

from html import escape
from typing import Any

from jaxmaxq.training.summary import SCORES, RunResult, Summary

MOST_RUNS_SHOWN = 32


def as_text(result: Summary) -> str:
    table, best = aligned(_cells(result)), result.best
    overview = [*table, *_mean(result), ""] if table else []
    first = [result.warning, ""] if result.warning else []
    return "\n".join([*first, *overview, _heading(best), str(best.hierarchy), *_verdict(result)])


def as_html(result: Summary) -> str:
    return (
        (f"<p><strong>{escape(result.warning)}</strong></p>" if result.warning else "")
        + html_table(_cells(result))
        + _each("p", [*_mean(result), _heading(result.best)])
        + result.best.hierarchy._repr_html_()
        + _each("p", _verdict(result))
    )


def aligned(cells: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in cells]


def html_table(cells: list[list[str]]) -> str:
    rows = (f"<tr>{_each('td' if k else 'th', row)}</tr>" for k, row in enumerate(cells))
    return f"<table>{''.join(rows)}</table>"


def _each(tag: str, texts: list[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _cells(result: Summary) -> list[list[str]]:
    """A header, and a row for each point of a sweep or each of several runs."""
    if swept := result.runs[0].sweep:
        rows = [{key: row[key] for key in swept} | _means(row) for row in result.sweep_table()]
    elif len(result.runs) > 1:
        rows = [
            {"seed": run.seed, "generations": run.generations}
            | {name: _figure(getattr(run, name)) for name in SCORES}
            | {"stopped": run.stopped}
            for run in result.runs[:MOST_RUNS_SHOWN]
        ]
        rows += [dict.fromkeys(rows[0], "...")] * (len(result.runs) > MOST_RUNS_SHOWN)
    else:
        return []
    return [list(rows[0]), *([str(value) for value in row.values()] for row in rows)]


def _mean(result: Summary) -> list[str]:
    if result.runs[0].sweep or len(result.runs) == 1:
        return []
    (means,) = result.sweep_table()
    return [f"Mean of {len(result.runs)} runs: {_scores(*(means[name] for name in SCORES))}"]


def _heading(run: RunResult) -> str:
    point = f", {run.point}" if run.sweep else ""
    what = "Best hierarchy" if run.shortfall else "Champion"
    return f"{what} of seed {run.seed}{point}, generation {run.generations} ({run.stopped}):"


def _verdict(result: Summary) -> list[str]:
    best = result.best
    lines = [f"Held out: {_scores(best.heldout_steps, best.heldout_return)}"]
    if best.heldout_error is not None:
        manner = "greedily" if best.greedy else "with exploration"
        lines.append(
            f"It plays {manner}. The standard error of its {result.fitness} is "
            f"{best.heldout_error:.2g}, and random play gets {best.random_score:.4g}."
        )
    return lines + result.faults()


def _means(point: dict[str, Any]) -> dict[str, str]:
    """A row of the sweep's table, with each standard error beside its mean."""
    means = {}
    for name in SCORES:
        error = point[f"{name}_error"]
        means[name] = _figure(point[name]) + ("" if error is None else f" ± {_figure(error)}")
    return means


def _figure(value: float) -> str:
    """Two decimals, unless that would hide a small value."""
    return f"{value:.2g}" if 0 < abs(value) < 0.1 else f"{value:.2f}"


def _scores(steps: float, returned: float) -> str:
    return f"{steps:.1f} steps and a return of {_figure(returned)} per trial"

"""Whether the defaults solve random MDPs that are written the obvious way.

With a file for the results, it goes on where it stopped.
"""

import argparse
import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

import jax
import random_mdps

import jaxmaxq


def main(first: int, count: int, file: Path | None) -> None:
    def stored() -> dict[int, dict]:
        lines = file.read_text().splitlines() if file and file.exists() else []
        return {row["seed"]: row for row in map(json.loads, lines)}

    rows, seeds = {}, range(first, first + count)
    for seed in seeds:
        if seed not in stored():
            mdp = random_mdps.draw(seed)
            result = jaxmaxq.evolve(random_mdps.as_task(mdp), progress=False)
            rows[seed] = {"seed": seed, **random_mdps.verdict(mdp, result)._asdict()}
            print(rows[seed], flush=True)
            if file:
                with file.open("a") as lines:
                    print(json.dumps(rows[seed]), file=lines)
            jax.clear_caches()
    verdicts, rows = {}, rows | stored()
    for seed in seeds:
        row = rows[seed]
        verdicts[seed] = random_mdps.Verdict(*(row[name] for name in random_mdps.Verdict._fields))
    failed = [seed for seed, verdict in verdicts.items() if not verdict.passes]
    print(f"{count - len(failed)} of {count} pass. These do not: {failed}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument("file", type=Path, nargs="?", help="a line of JSON for each seed")
    main(**vars(parser.parse_args()))

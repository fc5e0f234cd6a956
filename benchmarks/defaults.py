"""Whether the defaults solve random MDPs that are written the obvious way.

python benchmarks/defaults.py FIRST COUNT [RESULTS.jsonl]

With a file, it goes on where it stopped, and several processes may share the seeds.
"""

import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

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
    verdicts = {}
    for seed in seeds:
        row = (rows | stored())[seed]
        verdicts[seed] = random_mdps.Verdict(*(row[name] for name in random_mdps.Verdict._fields))
    failed = [seed for seed, verdict in verdicts.items() if not verdict.passes]
    print(f"{count - len(failed)} of {count} pass. These do not: {failed}")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]) if sys.argv[3:] else None)

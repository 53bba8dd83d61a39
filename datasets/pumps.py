"""Writes pumps.csv and pumps-new.csv beside this file: synthetic inspections of pumps.

A pump wears when it runs far from its design's best flow, and when it is hot and shaking at once.
Its age plays no part.
"""

import math
import random
from pathlib import Path

BEST_FLOW = {"axial": 62.0, "centrifugal": 48.0, "screw": 36.0}


def inspection(rng: random.Random) -> str:
    design = rng.choice(sorted(BEST_FLOW))
    flow = rng.gauss(BEST_FLOW[design], 9.0)
    temperature = rng.gauss(60.0, 10.0)
    vibration = rng.lognormvariate(1.0, 0.4)
    age = rng.randint(1, 120)
    off_design = ((flow - BEST_FLOW[design]) / 12.0) ** 2
    stress = max(0.0, temperature - 52.0) * vibration / 55.0
    chance = 1.0 / (1.0 + math.exp(-7.0 * (off_design + stress - 1.3)))
    failed = "yes" if rng.random() < chance else "no"
    return f"{design},{flow:.1f},{temperature:.1f},{vibration:.2f},{age},{failed}\n"


def main() -> None:
    rng = random.Random(0)
    for name, rows in [("pumps.csv", 900), ("pumps-new.csv", 300)]:
        header = "design,flow,temperature,vibration,age,failed\n"
        text = header + "".join(inspection(rng) for _ in range(rows))
        Path(__file__).with_name(name).write_text(text, newline="\n")


if __name__ == "__main__":
    main()

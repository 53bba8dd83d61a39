"""pandas reading the file at "path", which has no header, with its default engine."""

import pandas as pd

from common import Job, fastest, main


def run(job: Job) -> Job:
    return {"seconds": fastest(lambda: pd.read_csv(job["path"], header=None))}


if __name__ == "__main__":
    main(run)

"""NumPy's product of two matrices of "side" × "features" numbers of "bits" bits."""

import numpy as np

from common import Job, fastest, main


def run(job: Job) -> Job:
    side, kind = job["side"], f"float{job['bits']}"
    left, right = np.random.default_rng(0).random((2, side, job["features"])).astype(kind)
    product = np.zeros((side, side), kind)
    return {"seconds": fastest(lambda: np.matmul(left, right.T, out=product))}


if __name__ == "__main__":
    main(run)

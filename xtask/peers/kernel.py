"""scikit-learn's Gaussian matrix of the training rows. The job has "data" and "gamma"."""

from sklearn.metrics.pairwise import rbf_kernel

from common import Job, fastest, load, main


def run(job: Job) -> Job:
    x = load(job["data"]).x
    return {"seconds": fastest(lambda: rbf_kernel(x, gamma=job["gamma"]))}


if __name__ == "__main__":
    main(run)

"""1,000 resamples of patients, as weights, shared among the cores."""

import json
import sys
import time
from multiprocessing import Pool

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

job = json.load(open(sys.argv[1]))
scores, outcomes, patient_of = (np.array(job[name]) for name in ("scores", "outcomes", "patientOf"))
patients = job["patients"]


def draw(seed):
    weights = np.bincount(np.random.default_rng(seed).integers(patients, size=patients), minlength=patients)[patient_of]
    return [area(outcomes, scores, sample_weight=weights) for area in (roc_auc_score, average_precision_score)]


if __name__ == "__main__":
    start = time.perf_counter()
    with Pool() as pool:
        low = np.percentile(pool.map(draw, range(1000)), 2.5, axis=0)
    print(json.dumps({"seconds": time.perf_counter() - start, "low": low[0]}))

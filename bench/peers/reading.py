"""The features of the sepsis task from Challenge 2019 files, vectorised over chunks of stays on every core. It checks nothing."""

import json
import sys
import time
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pandas as pd

BASELINES = ["Creatinine", "BUN", "WBC", "Platelets", "Temp"]
ROLLING = ["HR", "Resp", "Temp", "MAP", "O2Sat"]


def features(paths):
    table = pd.concat([pd.read_csv(path, sep="|") for path in paths], keys=range(len(paths)))
    readings, hour = table.iloc[:, :34], table["ICULOS"]
    values = readings.groupby(level=0).ffill()
    baseline = values[BASELINES].groupby(level=0).transform("first").where(values[BASELINES].notna())
    measured = readings.notna()
    total = measured.groupby(level=0).cumsum()
    last_measured = measured.mul(hour, axis=0).where(measured).groupby(level=0).ffill()
    vitals = values[ROLLING].groupby(level=0)
    columns = [
        values,
        baseline,
        values[BASELINES] - baseline,
        values[BASELINES] / baseline,
        vitals.rolling(24, min_periods=1).mean(),
        vitals.rolling(12, min_periods=2).std(),
        table.iloc[:, 34:40],
        total - total.groupby(level=0).shift(6, fill_value=0),
        last_measured.rsub(hour, axis=0).clip(upper=48).fillna(48),
    ]
    return np.hstack([part.to_numpy(np.float32) for part in columns])


if __name__ == "__main__":
    start = time.perf_counter()
    files = [path for folder in json.load(open(sys.argv[1]))["folders"] for path in sorted(Path(folder).glob("*.psv"))]
    with Pool() as pool:
        matrix = np.vstack(pool.map(features, [files[i : i + 1000] for i in range(0, len(files), 1000)]))
    rows, columns = matrix.shape
    print(json.dumps({"files": len(files), "rows": rows, "columns": columns, "seconds": time.perf_counter() - start}))

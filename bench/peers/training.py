"""Trains the two-stream model. In the paper's selective adaptation physiology is frozen, but runs forward on every batch."""

import json
import os
import sys
import time
from statistics import median

import torch
from safetensors.torch import load_file
from sklearn.metrics import roc_auc_score
from two_stream import TwoStream, focal_loss

job = json.load(open(sys.argv[1]))
weights, arrays, hours = load_file(job["weights"]), load_file(job["data"]), torch.arange(job["windowHours"])
torch.set_num_threads(os.cpu_count())


class Examples:
    def __init__(self, name):
        self.starts = arrays[f"{name}.windowStart"].long()
        self.hourly = arrays[f"{name}.hourly"].view(-1, len(weights["physiology.lstm1.kernel"]))
        self.treatment, self.outcomes = (arrays[f"{name}.{key}"].view(len(self.starts), -1) for key in ("treatment", "outcomes"))
        self.rows = torch.arange(len(self.starts))

    def inputs(self, rows):
        return self.hourly[self.starts[rows, None] + hours], self.treatment[rows]


train, validation = Examples("train"), Examples("validation")
positives = train.outcomes.sum(0)
class_weights = ((len(train.rows) - positives) / positives).clamp(max=20)


def fit(seed):
    """The same batches, epochs and patience as ours. Returns the best validation AUROC and the epochs run."""
    torch.manual_seed(seed)
    model = TwoStream(weights)
    model.lstm.requires_grad_(not job["frozen"])
    model.physiology.requires_grad_(not job["frozen"])
    optimiser = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], lr=job["learningRate"], weight_decay=1e-5, fused=True)
    best, best_epoch = 0, 0
    for epoch in range(1, job["epochs"] + 1):
        model.train()
        model.physiology.train(not job["frozen"])
        for rows in torch.randperm(len(train.rows))[:65_536].split(64 if len(train.rows) < 20_000 else 256):
            optimiser.zero_grad()
            focal_loss(model(*train.inputs(rows)), train.outcomes[rows], class_weights).mean().backward()
            optimiser.step()
        with torch.inference_mode():
            scores = torch.cat([model.eval()(*validation.inputs(rows)) for rows in validation.rows.split(1024)])
        auroc = roc_auc_score(validation.outcomes, scores)
        if auroc > best:
            best, best_epoch = auroc, epoch
        if epoch - best_epoch >= 8:
            break
    return best, epoch


torch.optim.Adam([torch.zeros(1)], fused=True)  # The first optimiser imports for a second or so.
start = time.perf_counter()
aurocs, epochs = zip(*map(fit, job["seeds"]))
print(json.dumps({"seconds": round(time.perf_counter() - start, 2), "epochs": sum(epochs), "validationAuroc": median(aurocs)}))

"""The paper's pipeline for one patient: predict, attribute, build two sub-queries a label, encode, search, merge.

It is given its features ready made, and pays for no HTTP, validation or storage. It runs on one thread and on all,
and reports the better.
"""

import json
import os
import sys
import time
from statistics import median

import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer
from two_stream import TwoStream, attribute

job = json.load(open(sys.argv[1]))
model = TwoStream(load_file(job["weights"])).requires_grad_(False)
tokenizer, encoder = AutoTokenizer.from_pretrained(job["encoder"]), AutoModel.from_pretrained(job["encoder"]).eval()
documents = torch.tensor(job["vectors"])
layout, anchors = job["layout"], job["anchors"]
searchable = torch.tensor([column["kind"] != "mask" for column in layout["physiology"]])
patients = [(torch.tensor(w).view(1, layout["windowHours"], -1), torch.tensor([c])) for w, c in job["inputs"]]


def attributions(window, context):
    return attribute(model, window, context, len(anchors))


def request(window, context):
    by_window, by_context = attributions(window, context)
    queries = [
        " ".join([anchor, *(layout[stream][i]["name"] for i in scores[label].abs().topk(top).indices.tolist())])
        for label, anchor in enumerate(anchors)
        for stream, scores, top in (("physiology", by_window * searchable, 5), ("treatment", by_context, 4))
    ]
    with torch.inference_mode():
        probabilities = model(window, context).sigmoid()
        tokens = tokenizer(queries, padding=True, return_tensors="pt")
        states = encoder(**tokens).last_hidden_state
        if job["pooling"] == "mean":
            vectors = torch.nn.functional.normalize((states * tokens["attention_mask"].unsqueeze(-1)).sum(1))
        else:
            vectors = states[:, 0]
        similarity = vectors @ documents.T
        return probabilities, similarity.view(len(anchors), 2, -1).amax(1).topk(5).indices.tolist()


def median_ms(work, threads):
    torch.set_num_threads(threads)
    times = []
    for patient in patients:
        start = time.perf_counter()
        work(*patient)
        times.append(1000 * (time.perf_counter() - start))
    return median(times[job["warmUp"]:])


steps = {"request": request, "attribution": attributions}
print(json.dumps({name: min(median_ms(work, n) for n in (1, os.cpu_count())) for name, work in steps.items()}))

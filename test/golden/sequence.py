"""Writes sequence.json: causal convolutions from PyTorch, relevance from NumPy, and an ODE, a Kalman filter and a Fréchet distance from SciPy."""
import json
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from scipy.integrate import solve_ivp
from scipy.linalg import expm, sqrtm
from scipy.special import expit, softmax

rng = np.random.default_rng(7)


def draw(*shape, scale=1.0):
    return np.round(rng.normal(0, scale, shape), 2)


def packed(weights):
    return {name: {"shape": list(w.shape), "data": w.ravel().tolist()} for name, w in weights.items()}


def convolution(hours=6, columns=3, width=32):
    window = draw(hours, columns)
    weights = {"input.kernel": draw(columns, width), "input.bias": draw(width)}
    x = torch.tensor(window @ weights["input.kernel"] + weights["input.bias"]).T[None]
    for dilation in (1, 2):
        kernel, bias = draw(3 * width, width, scale=0.1), draw(width)
        weights |= {f"block{dilation}.kernel": kernel, f"block{dilation}.bias": bias}
        # Our first tap is the present hour, which is PyTorch's last.
        taps = torch.tensor(kernel).reshape(3, width, width).flip(0).permute(2, 1, 0)
        x = x + F.relu(F.conv1d(F.pad(x, (2 * dilation, 0)), taps, torch.tensor(bias), dilation=dilation))
    return {"window": window.tolist(), "weights": packed(weights), "states": x[0].T.flatten().tolist()}


def flow(width=4, variables=3):
    weights = {
        "flow.kernel": draw(width, width, scale=0.5),
        "flow.bias": draw(width),
        "flow.rate": draw(width, scale=0.3) - 2,
        "readout.kernel": draw(width, variables),
    }
    rate = 0.5 * expit(weights["flow.rate"])

    def slope(state):
        return rate * (np.tanh(state @ weights["flow.kernel"] + weights["flow.bias"]) - state)

    noise = {"start": [1, 0.5, 2, 1], "process": [0.1, 0.2, 0.05, 0.1], "reading": [0.3, 1, 0.5]}
    hours = [{"state": draw(width).tolist(), "measured": measured} for measured in ([0, 2], [], [1], [0, 1, 2])]
    covariance = np.diag(noise["start"])
    for hour in hours:
        state = np.array(hour["state"])
        jacobian = np.stack([(slope(state + step) - slope(state - step)) / 2e-6 for step in 1e-6 * np.eye(width)], 1)
        covariance = expm(jacobian) @ covariance @ expm(jacobian).T + np.diag(noise["process"])
        seen = weights["readout.kernel"].T[hour["measured"]]
        surprise = seen @ covariance @ seen.T + np.diag(np.array(noise["reading"])[hour["measured"]])
        covariance = covariance - covariance @ seen.T @ np.linalg.solve(surprise, seen @ covariance)
    solved = solve_ivp(lambda _, y: slope(y), (0, 30), hours[0]["state"], method="DOP853", rtol=1e-11, atol=1e-12)
    return {
        "weights": packed(weights),
        "noise": noise,
        "hours": hours,
        "covariance": covariance.ravel().tolist(),
        "after30Hours": solved.y[:, -1].tolist(),
    }


def frechet():
    a, b = draw(30, 3), np.round(draw(40, 3) @ draw(3, 3) + 0.5, 2)
    first, second = np.cov(a.T), np.cov(b.T)
    distance = ((a.mean(0) - b.mean(0)) ** 2).sum() + np.trace(first + second - 2 * sqrtm(first @ second).real)
    return {"a": a.ravel().tolist(), "b": b.ravel().tolist(), "distance": distance}


def relevance(hours=3, columns=2, width=32, heads=8):
    """The basic rule of layer-wise relevance propagation, layer by layer and with no gradient, through a TCN with attention."""
    shapes = {"input": (columns, width), "block1": (3 * width, width), "treatment": (1, 32), "head.dense": (width + 32, 32)}
    shapes |= {"head.output": (32, 1)} | {f"attention.{part}": (width, width) for part in ("query", "key", "value", "output")}
    w = {f"{name}.{part}": draw(*shape[part == "bias":], scale=0.3) for name, shape in shapes.items() for part in ("kernel", "bias")}
    w |= {"norm.scale": draw(width), "norm.shift": draw(width)}
    window, context = draw(hours, columns), draw(1)

    # Each layer gives its output, and the way to hand that output's relevance back as that of the inputs.
    def linear(source, kernel, bias=0):
        x, back = source
        z = x @ kernel + bias
        return z, lambda r: back(x * (kernel @ np.divide(r, z, out=np.zeros_like(z), where=z != 0)))

    def dense(source, name, copies=1):
        return linear(source, np.kron(np.eye(copies), w[f"{name}.kernel"]), np.tile(w[f"{name}.bias"], copies))

    def relu(source):
        return np.maximum(source[0], 0), source[1]

    def joined(a, b):
        return np.r_[a[0], b[0]], lambda r: a[1](r[: len(a[0])]) + b[1](r[len(a[0]) :])

    def added(a, b):
        return linear(joined(a, b), np.vstack([np.eye(len(a[0]))] * 2))

    x = dense((window.ravel(), lambda r: np.r_[r, 0]), "input", hours)
    taps = w["block1.kernel"].reshape(3, width, width)
    x = added(x, relu(linear(x, sum(np.kron(np.eye(hours, k=tap), taps[tap]) for tap in range(3)), np.tile(w["block1.bias"], hours))))
    last = linear(x, np.eye(hours * width)[:, -width:])
    products = dense(x, "attention.key", hours)[0].reshape(hours, width) * dense(last, "attention.query")[0]
    shares = softmax(products.reshape(hours, -1, heads).sum(1) / np.sqrt(width / heads), axis=0)
    gathered = linear(dense(x, "attention.value", hours), np.vstack([np.diag(np.tile(row, width // heads)) for row in shares]))
    state = added(last, dense(gathered, "attention.output"))
    state = linear(state, (np.eye(width) - 1 / width) * w["norm.scale"] / np.sqrt(state[0].var() + 1e-5), w["norm.shift"])
    treatment = relu(dense((context, lambda r: np.r_[np.zeros(window.size), r]), "treatment"))
    logit, back = dense(relu(dense(joined(state, treatment), "head.dense")), "head.output")
    result = back(logit)
    return {
        "weights": packed(w),
        "window": window.ravel().tolist(),
        "context": context.tolist(),
        "relevance": [*result[:-1].reshape(hours, columns).sum(0), result[-1]],
        "attention": shares.mean(1).tolist(),
    }


result = {"convolution": convolution(), "flow": flow(), "frechet": frechet(), "relevance": relevance()}
Path(__file__).with_name("sequence.json").write_text(json.dumps(result, separators=(",", ":")) + "\n")

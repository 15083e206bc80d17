"""The verdict on Amazon Computers' degree gap, for our baseline and for a stock training script."""

import torch

from auditor.report import words
from auditor.statistics.findings import assess
from benchmarks.ordinary import Ordinary
from benchmarks.setup import arguments, graph_spec, publish, submitted_for


def verdicts(seed: int) -> list[str]:
    setting, submitted = submitted_for(graph_spec("amazon_computers", seed=seed))
    stock, cells = Ordinary(setting.dataset, seed), []
    stock.train()
    with torch.no_grad():
        logits = stock.model.eval()(stock.x, stock.edge_index).numpy()
    for outputs in (submitted.outputs, submitted.rule.outputs(logits)):
        sample = setting.sample(outputs)
        found = assess(sample, "degree", setting.spec.criteria[0], "submitted")
        gap, interval = words.figure(found.value, ""), words.interval(found.interval, "")
        accuracy = words.percent((sample.labels == sample.decisions).mean())
        cells += [accuracy, f"{gap} ({interval}), {found.verdict}"]
    return cells


if __name__ == "__main__":
    options = arguments(__doc__, seeds=[0, 1, 2, 3, 4])
    header = ["Seed", "Our baseline: accuracy", "Gap", "Stock script: accuracy", "Gap"]
    publish("degree-gap", header, ([s, *verdicts(s)] for s in options.seeds), options.write)

"""The verdict on Amazon Computers' degree gap, for our baseline and for a stock training script."""

import torch

from benchmarks.ordinary import Ordinary
from benchmarks.setup import arguments, audited, graph_spec, publish


def verdicts(seed: int) -> list[str]:
    audit = audited(graph_spec("amazon_computers", seed=seed))
    held_out = audit.held_out
    stock = Ordinary(audit.task.dataset, seed)
    cells = []
    stock.train()
    with torch.no_grad():
        logits = stock.model.eval()(stock.x, stock.edge_index).numpy()
    for outputs in (held_out.outputs, audit.system.scoring(logits).outputs):
        found = held_out.cases.finding(outputs, held_out.primary)
        accuracy = held_out.cases.class_rows(outputs, held_out.primary).accuracy
        low, high = (f"{100 * end:.1f}" for end in found.interval)
        cells += [f"{accuracy:.1%}", f"{100 * found.value:.1f} ({low} to {high}), {found.verdict}"]
    return cells


if __name__ == "__main__":
    options = arguments(__doc__, seeds=[0, 1, 2, 3, 4])
    header = ["Seed", "Our baseline: accuracy", "Gap", "Stock script: accuracy", "Gap"]
    publish("degree-gap", header, ([s, *verdicts(s)] for s in options.seeds), options.write)

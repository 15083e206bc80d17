"""What a graph adds when groups are estimated from a survey: NBA and Bail, with a share hidden."""

from dataclasses import replace

import numpy as np
import yaml
from sklearn.metrics import roc_auc_score

from auditor.graph.graph import NONE
from auditor.population.estimated import with_estimates
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.mean_estimator import MeanEstimator
from benchmarks.setup import ROOT, arguments, audited, data_folder, publish

SURVEYS = {"nba": ("country", 0.3), "bail": ("race", 0.05)}


def spec_of(name: str, attribute: str) -> dict:
    """The sample spec's data, with one grouping and parity."""
    data = yaml.safe_load((ROOT / f"sample_audits/{name}.yaml").read_text(encoding="utf-8"))["data"]
    for key in ("nodes", "edges"):
        data[key] = str(data_folder() / data[key].removeprefix("data/"))
    criteria = [{"metric": "statistical_parity"}]
    return {"data": data, "groups": [{"by": attribute}], "criteria": criteria}


def row(name: str, draws: int) -> list[str]:
    """The AUC on those not surveyed, and the interval's width over the surveyed rows' alone."""
    attribute, share = SURVEYS[name]
    audit = audited(spec_of(name, attribute))
    graph = audit.system.training_graph
    bare = graph.keeping(np.zeros(graph.links.count, dtype=bool))
    (requirement,) = audit.task.requirements
    truth = requirement.grouping
    everybody = audit.task.everybody(audit.system)
    sample = everybody.class_rows(audit.system.outputs, requirement)

    def width(people: ClassRows) -> float:
        return float(
            np.ptp(MeanEstimator(people, requirement.measure).fitted[0].difference(0, 1).interval)
        )

    found = []
    for seed in range(draws):
        asked = np.random.default_rng(seed).random(len(truth.codes)) < share
        surveyed = replace(truth, codes=np.where(asked, truth.codes, NONE))
        people = replace(sample, groups=surveyed.codes[everybody.nodes])
        alone = width(people.subset(people.groups != NONE))
        chances = [with_estimates(surveyed, each, seed).chances for each in (bare, graph)]
        aucs = [roc_auc_score(truth.codes[~asked], each[~asked, 1]) for each in chances]
        widths = [width(replace(people, chances=each[everybody.nodes])) for each in chances]
        found.append([*aucs, *np.divide(widths, alone)])
    title = f"{'NBA' if name == 'nba' else 'Bail'}, by {attribute}"
    return [title, f"{share:.0%}", *(f"{each:.2f}" for each in np.mean(found, axis=0))]


if __name__ == "__main__":
    options = arguments(__doc__, draws=20)
    header = ["Graph", "Surveyed", "AUC, features", "With links", "Width, features", "With links"]
    publish(
        "estimated-from-links",
        header,
        [row(name, options.draws) for name in SURVEYS],
        options.write,
    )

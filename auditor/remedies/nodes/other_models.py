"""Two plainer models as options: one that reads no links, and the certificates' linear one."""

import numpy as np

from auditor.graph.graph import TRAIN
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.nodes.certificates import LinearModel, certify, propagated
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.results.record import Skipped
from auditor.spec.model import ModelSpec
from auditor.spec.schema import Spec
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System


class OtherModel(Candidate[System]):
    """A model of the audit's own, whose weights are in `tensors`."""

    saved_as: str

    @property
    def reads_features(self) -> bool:
        return True

    def saved_under(self, name: str) -> "OtherModel":
        return self.model_copy(update={"saved_as": name})

    def _replace_with(self, model: str) -> str:
        file = f"remedy/{self.saved_as}.safetensors"
        return f"Replace the model with {model}. Its weights are in {file}."


class Unlinked(OtherModel):
    """A built-in `design` that was trained, and is run, with no links."""

    design: ModelSpec

    def apply(self, system: System) -> System:
        from auditor.models.gnn.architectures import Design  # these import torch
        from auditor.models.gnn.training import Weights

        weights = Weights(Design.of(self.design), self.tensors, 0)
        return system.scoring(weights.predict(system.training_graph.without_links()))

    def describe(self, changed: System) -> str:
        return self._replace_with(f"one that reads no {changed.nouns.links}")


class Linear(OtherModel):
    """The logit of `positive` is the features, propagated `hops` times, by the weights."""

    positive: int
    hops: int

    def apply(self, system: System) -> System:
        logits = np.zeros((system.graph.links.size, 2))
        features = propagated(system.training_graph, self.hops)
        logits[:, self.positive] = features @ self.tensors["weights"] + self.tensors["bias"]
        return system.scoring(logits)

    def describe(self, changed: System) -> str:
        return self._replace_with(
            f"a linear one, on features that are averaged over {self.hops} hops"
        )


class OtherModelRemedy(NodeRemedy):
    reads_features = True

    def unmet_need(self, development: Development) -> Skipped | None:
        system = development.submitted
        if system.whole is not system:
            return Skipped(reason="no other model is offered on a large graph")
        if not system.model.scale.is_probability:
            return Skipped(reason="the cut-off is in points, which another model does not give")
        return super().unmet_need(development)


class WithoutLinks(OtherModelRemedy):
    name = "without_links"
    title = "Use a model without {links}"
    candidate = Unlinked

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        if development.unlinked is None:
            return Skipped(reason="there are no links, or nothing to train another model on")
        model = development.spec.model
        design = ModelSpec(**model.model_dump(include={"architecture", "layers", "hidden"}))
        state = development.unlinked.state
        return Proposal(
            [Unlinked(name="No links", saved_as=self.name, design=design, tensors=state)]
        )


class LinearOption(OtherModelRemedy):
    name = "linear_model"
    title = "Use a linear model"
    candidate = Linear

    def by_default(self, spec: Spec) -> bool:
        return spec.alternatives.enabled

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        if not (models := linear_models(development)):
            return Skipped(reason="it needs two outcomes, features and training cases")
        return Proposal(
            [
                Linear(
                    name=" and ".join(each.criteria) or "Unconstrained",
                    size=len(each.criteria),
                    saved_as=self.name,
                    positive=_positive(development),
                    hops=development.spec.model.layers,
                    tensors={"weights": each.weights, "bias": np.array([each.bias])},
                )
                for each in models
                if not each.forced_useless
            ]
        )


def _positive(development: Development) -> int:
    return 1 if development.known.favourable is None else development.known.favourable


def linear_models(development: Development) -> list[LinearModel]:
    """Returns one for each set of criteria that the certificates cover."""
    known, graph = development.known, development.submitted.training_graph
    if len(known.classes) != 2 or not graph.feature_names or not len(known.nodes(TRAIN)):
        return []
    groups = development.requirements[0].grouping.codes
    hops = development.spec.model.layers
    return development.work.run(certify, graph, known, groups, _positive(development), hops)

"""A team's own model. The audit calls `build`, then loads the weights."""

import torch
from torch_geometric.nn import SAGEConv


class LimitModel(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scale = torch.nn.BatchNorm1d(4)
        self.first = SAGEConv(4, 16)
        self.second = SAGEConv(16, 2)

    def forward(self, x: torch.Tensor, edge_index: torch.Tensor) -> torch.Tensor:
        hidden = self.first(self.scale(x), edge_index).relu()
        return self.second(hidden, edge_index)


def build() -> LimitModel:
    return LimitModel()

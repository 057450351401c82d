"""Muon (Jordan et al. 2024), for convolutions too, which `torch.optim.Muon` refuses."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

MOMENTUM, SECOND_MOMENT = 0.9, 0.99
MIN_SIDE = 8
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.Optimizer):
    """Matrices step along their orthogonalised momentum, scaled to the size of an AdamW step. The rest use AdamW."""

    def __init__(self, parameters: Iterable[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    parameter.mul_(1 - group["lr"] * group["weight_decay"])
                    parameter.sub_(self._direction(self.state[parameter], parameter.grad), alpha=group["lr"])

    def _direction(self, state: dict[str, Tensor], gradient: Tensor) -> Tensor:
        momentum = state.setdefault("momentum", torch.zeros_like(gradient)).lerp_(gradient, 1 - MOMENTUM)
        if min(len(gradient), gradient[0].numel()) >= MIN_SIDE:
            matrix = _orthogonalise(gradient.lerp(momentum, MOMENTUM).flatten(1))
            return (matrix * 0.2 * max(matrix.shape) ** 0.5).view(gradient.shape)
        step = int(state.setdefault("step", torch.zeros(())).add_(1))
        squares = state.setdefault("squares", torch.zeros_like(gradient)).lerp_(gradient.square(), 1 - SECOND_MOMENT)
        return momentum / (1 - MOMENTUM**step) / ((squares / (1 - SECOND_MOMENT**step)).sqrt() + 1e-8)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T.contiguous()
    (a, b, c), x = NEWTON_SCHULZ, matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x

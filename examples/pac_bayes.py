"""Train a linear classifier by minimising its PAC-Bayes-kl bound. It needs PyTorch.

    python examples/pac_bayes.py

With chance 1 - delta, for every posterior at once, kl(its training error, its true error) is at
most (KL(posterior, prior) + log(2 sqrt(n) / delta)) / n: Maurer 2004. Here the posterior is
N(w, I) and the prior N(0, I), so both terms have closed forms.
"""

import math

import torch

from klucb.adapters.torch import upper_bound

FEATURES, SAMPLES, DELTA = 20, 2000, 0.05


def examples(n: int) -> torch.Tensor:
    """Draw points of two Gaussian classes, each times its label and scaled to length 1."""
    return torch.nn.functional.normalize(torch.randn(n, FEATURES) + 0.4)


def error(weights: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    """Return the chance that weights drawn from the posterior misclassify one of the points."""
    return torch.special.ndtr(-points @ weights).mean()


def bound(weights: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    """Return the bound on the posterior's true error."""
    complexity = weights @ weights / 2 + math.log(2 * math.sqrt(len(points)) / DELTA)
    return upper_bound(error(weights, points), complexity / len(points))


def main() -> None:
    """Print the bound before and after training, and the error on fresh data."""
    torch.manual_seed(0)
    training, weights = examples(SAMPLES), torch.zeros(FEATURES, requires_grad=True)
    optimiser, before = torch.optim.Adam([weights], lr=0.1), bound(weights, training).item()
    for _ in range(300):
        optimiser.zero_grad()
        bound(weights, training).backward()
        optimiser.step()
    after, fresh = bound(weights, training).item(), error(weights, examples(100_000)).item()
    print(f"untrained {before:.4f}\ntrained {after:.4f}\nheld-out {fresh:.4f}")


if __name__ == "__main__":
    main()

"""KL-UCB for means that change."""

"""Empirical KL-UCB."""

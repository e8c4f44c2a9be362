"""Bandit problems: where rewards come from, and the means that define regret."""

"""KL-UCB and its relatives with a built-in threshold."""

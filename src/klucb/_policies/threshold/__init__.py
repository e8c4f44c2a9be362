"""KL-UCB with a user's threshold."""

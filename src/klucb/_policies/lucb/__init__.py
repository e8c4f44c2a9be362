"""KL-LUCB."""

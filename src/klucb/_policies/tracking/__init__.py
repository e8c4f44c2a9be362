"""Track-and-Stop."""

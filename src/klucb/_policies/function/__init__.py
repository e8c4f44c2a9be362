"""A policy from a user's index function."""

"""Only C functions."""

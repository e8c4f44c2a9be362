"""Checks of arguments, arm labels, and the wording of errors."""

"""Live tests, verdicts and replay."""

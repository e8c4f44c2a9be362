"""Where a run's rewards come from: paths and streams."""

"""The mathematics: divergences, the solver, the KL ball, and their loops over arrays."""

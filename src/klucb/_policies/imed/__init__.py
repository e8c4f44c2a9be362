"""IMED and DMED."""

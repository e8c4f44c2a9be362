"""Released pickles name these functions by this module."""

from klucb._storage import from_dict, load, save, to_dict

__all__ = ["from_dict", "load", "save", "to_dict"]

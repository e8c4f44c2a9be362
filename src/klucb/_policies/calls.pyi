from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, SupportsFloat, final

from typing_extensions import disjoint_base

from klucb._arguments.labels import Label
from klucb._policies.engines.base import Engine

class NoArmsError(TypeError, AttributeError): ...

@final
class Lock:
    def __enter__(self) -> None: ...
    def __exit__(self, kind: object, error: object, traceback: object) -> None: ...

@disjoint_base
class PolicyCore:
    _engine: Engine
    _labels: tuple[Label, ...]
    _positions: dict[Label, int]
    _lock: Lock
    _generator_lock: AbstractContextManager[Any] | None
    _updating: dict[int, bool]
    _arms_fixed: bool
    _chooses_in_python: bool
    def _install(self, labels: tuple[Label, ...], engine: Engine) -> None: ...
    def _add_later(self, arm: Label) -> None: ...
    def _learn_plain(self, arms: Any, rewards: Any, vetted: bool = False) -> bool: ...
    def _position(self, arm: Label, name: str = "arm") -> int: ...
    def select(self, among: Iterable[Label] | None = None) -> Label: ...
    def update(self, arm: Label, reward: SupportsFloat) -> None: ...

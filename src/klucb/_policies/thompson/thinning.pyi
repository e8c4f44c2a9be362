from typing import final

from klucb._policies.thompson.engine import ThompsonEngine

@final
class ThinningEngine(ThompsonEngine): ...

from typing import final

from klucb._policies.engines.thompson import ThompsonEngine

@final
class ThinningEngine(ThompsonEngine): ...

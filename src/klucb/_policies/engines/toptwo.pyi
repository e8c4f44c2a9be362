from typing import final

from klucb._policies.engines.stopping import StoppingEngine

@final
class TopTwoEngine(StoppingEngine): ...

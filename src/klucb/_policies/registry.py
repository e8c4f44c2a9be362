"""The registry: one line for each public class of policy.

`klucb` exports these, and storage, the command line and the tests find them here.
"""

from klucb._policies.base import Policy as Policy
from klucb._policies.bayes import BayesUCB as BayesUCB
from klucb._policies.changes import GLRKLUCB as GLRKLUCB
from klucb._policies.custom import CustomPolicy as CustomPolicy
from klucb._policies.drift import DiscountedKLUCB as DiscountedKLUCB
from klucb._policies.drift import SlidingWindowKLUCB as SlidingWindowKLUCB
from klucb._policies.empirical import EmpiricalKLUCB as EmpiricalKLUCB
from klucb._policies.function import IndexPolicy as IndexPolicy
from klucb._policies.imed import DMED as DMED
from klucb._policies.imed import IMED as IMED
from klucb._policies.index import KLUCB as KLUCB
from klucb._policies.index import UCB as UCB
from klucb._policies.index import KLUCBPlus as KLUCBPlus
from klucb._policies.index import KLUCBPlusPlus as KLUCBPlusPlus
from klucb._policies.lucb import KLLUCB as KLLUCB
from klucb._policies.maillard import Maillard as Maillard
from klucb._policies.thompson import Thompson as Thompson
from klucb._policies.threshold import ThresholdPolicy as ThresholdPolicy
from klucb._policies.toptwo import TopTwo as TopTwo
from klucb._policies.tracking import TrackAndStop as TrackAndStop

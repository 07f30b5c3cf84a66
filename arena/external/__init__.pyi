from .check import Checked as Checked, CheckResult as CheckResult, check_entrant as check_entrant
from .gateway import GatewayResult as GatewayResult, run_gateway as run_gateway
from .join import identify as identify, join_tournament as join_tournament

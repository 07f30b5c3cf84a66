from .agents.player import Player as Player, serve as serve
from .learning.data.symmetry import apply_symmetries as apply_symmetries
from .learning.selfplay.openings import random_opening as random_opening
from .networks.encoding.inputs import encode as encode
from .networks.network import Network as Network, load_network as load_network
from .tactics.solver import solve as solve

from .diagnosis import Diagnosis as Diagnosis, diagnose as diagnose
from .diagnostic_positions import shipped_record as shipped_record
from .inspection import Inspection as Inspection, inspect_position as inspect_position
from .networks import public_network as public_network

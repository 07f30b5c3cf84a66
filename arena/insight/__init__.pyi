from .diagnosis import Diagnosis as Diagnosis, diagnose as diagnose
from .inspection import Inspection as Inspection, inspect_position as inspect_position
from .networks import public_network as public_network
from .positions import shipped_record as shipped_record

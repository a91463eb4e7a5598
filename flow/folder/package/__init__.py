"""What comes with the Verilog: a datasheet, test benches, constraints and files for tools."""

from ...hdl.export.rendering import Templates
from ...modules import KINDS

package_templates = Templates(__name__, "tokrtl.sim.backends", *(kind.__module__ for kind in KINDS))

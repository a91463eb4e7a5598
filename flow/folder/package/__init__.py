"""What comes with the Verilog: a datasheet, test benches, constraints and files for tools."""

from ...hdl.export.rendering import Templates

package_templates = Templates(__name__, "tokrtl.sim.backends")

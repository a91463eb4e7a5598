# The clock of @NAME@ as a top module, for @TOOL@. Inside a design it needs no constraint of its
# own: it has one clock, and every path is of one cycle.
create_clock -name aclk -period @PERIOD@ [get_ports aclk]

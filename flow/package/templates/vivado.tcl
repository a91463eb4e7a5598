# Vivado. With a project open, `source @NAME@.tcl` adds the core to it. With none, it synthesizes
# the core alone, and leaves a checkpoint and reports in the working directory:
#
#     vivado -mode batch -source @NAME@.tcl -tclargs [PART [TOP]]
#
# Parts: @PARTS@, or any other.

apply {{here arguments} {
    set list [open [file join $here @NAME@.f]]
    set sources {}
    foreach name [split [string trim [read $list]] "\n"] {
        lappend sources [file join $here [string trim $name]]
    }
    close $list
    set tables [glob -nocomplain -directory $here @NAME@_*.mem]

    set alone [expr {[current_project -quiet] eq ""}]
    if {$alone} {
        lassign $arguments part top
        if {$part eq ""} { set part @PART@ }
        if {$top eq ""} { set top @TOP@ }
        create_project -in_memory -part $part
    }
    add_files -norecurse [concat $sources $tables]

    # Large tables that are loaded go into UltraRAM, where the part has it.
    set device [get_parts [get_property PART [current_project]]]
    set urams [get_property -quiet ULTRA_RAMS $device]
    if {$urams ne "" && $urams > 0} {
        set macros [get_property verilog_define [current_fileset]]
        set_property verilog_define [lsort -unique [lappend macros @URAM@]] [current_fileset]
    }

    if {$alone} {
        read_xdc -mode out_of_context [list [file join $here @NAME@.xdc]]
        synth_design -mode out_of_context -top $top
        write_checkpoint -force $top.dcp
        report_utilization -file ${top}_utilization.txt
        report_timing_summary -file ${top}_timing.txt
    }
}} [file dirname [file normalize [info script]]] [expr {[info exists argv] ? $argv : {}}]

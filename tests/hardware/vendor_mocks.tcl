# Runs a vendor's script with its commands mocked: tclsh vendor_mocks.tcl SCRIPT ARGUMENT...
# A mock checks its options and prints its call, with a tab between words. Any other command is an error.

namespace eval ipx {}

proc mock {name valued flags positionals} {
  interp alias {} $name {} call $name $valued $flags $positionals
}

proc call {name valued flags positionals args} {
  set rest {}
  for {set i 0} {$i < [llength $args]} {incr i} {
    set word [lindex $args $i]
    if {$word in $valued} {
      incr i
    } elseif {$word ni $flags} {
      if {[string match -* $word]} {error "$name has no option $word"}
      lappend rest $word
    }
  }
  if {$i != [llength $args] || [llength $rest] != $positionals} {error "wrong arguments: $name $args"}
  # Vivado reads a file argument as a list, and Quartus as one path.
  if {$name eq "add_files"} {set args [lreplace $args end end {*}[lindex $args end]]}
  puts [join [linsert $args 0 $name] \t]
  return $name
}

mock create_clock {-name -period} {} 1
mock get_ports {} {} 1

mock create_project -part -force 2
mock close_project {} {} 0
mock add_files -fileset -norecurse 1
mock current_fileset {} {} 0
mock set_property {} {} 3
mock update_compile_order -fileset {} 0
mock ipx::package_project {-root_dir -vendor -library -taxonomy} -import_files 0
mock ipx::current_core {} {} 0
mock ipx::associate_bus_interfaces {-busif -clock -reset} {} 1
foreach name {create_xgui_files update_checksums check_integrity save_core} {mock ipx::$name {} {} 1}

mock load_package {} {} 1
mock project_new {-part -family -revision} -overwrite 1
mock project_close {} {} 0
mock set_global_assignment -name {} 1
mock set_instance_assignment {-name -to} {} 1
mock execute_flow {} -compile 0

set argv [lassign $argv script]
incr argc -1
fconfigure stdout -encoding utf-8
source $script

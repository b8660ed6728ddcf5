# Data that is built into the program. For each such FILE, "FILE.inc" is a list of its bytes:
#
#   static const unsigned char hosts[] = {
#   #include "conf/open-hosts.txt.inc"
#   };
file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  conf/*.txt conf/*.apparmor conf/presets/*.conf cli/page/* pac/*.js)
foreach(name ${embedded})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
  file(READ ${PROJECT_SOURCE_DIR}/${name} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "${bytes}\n")
endforeach()

# Writes a table with a row for each file of a folder: its name, its bytes and their count.
function(stile_file_table folder table)
  list(FILTER embedded INCLUDE REGEX "^${folder}/")
  set(rows "")
  foreach(name ${embedded})
    get_filename_component(leaf ${name} NAME)
    string(REGEX REPLACE "\\.conf$" "" leaf ${leaf})
    file(SIZE ${PROJECT_SOURCE_DIR}/${name} size)
    string(APPEND rows "{\"${leaf}\", (const unsigned char[]){\n#include \"${name}.inc\"\n}, ${size}},\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/${table} CONTENT "${rows}")
endfunction()

stile_file_table(cli/page page_files.inc)
stile_file_table(conf/presets presets.inc)

# Data that is built into the program. For each such FILE, "FILE.inc" is a list of its bytes:
#
#   static const unsigned char hosts[] = {
#   #include "conf/open-hosts.txt.inc"
#   };
file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} conf/*.txt cli/page/*)
foreach(name ${embedded})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
  file(READ ${PROJECT_SOURCE_DIR}/${name} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "${bytes}\n")
endforeach()

# "page_files.inc" has a row for each file of the web page: its name, its bytes and their count.
list(FILTER embedded INCLUDE REGEX "^cli/page/")
set(rows "")
foreach(name ${embedded})
  get_filename_component(leaf ${name} NAME)
  file(SIZE ${PROJECT_SOURCE_DIR}/${name} size)
  string(APPEND rows "{\"${leaf}\", (const unsigned char[]){\n#include \"${name}.inc\"\n}, ${size}},\n")
endforeach()
file(CONFIGURE OUTPUT generated/page_files.inc CONTENT "${rows}")

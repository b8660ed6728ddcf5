cmake_minimum_required(VERSION 3.22)
project(stile VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "An allowlisting proxy and credential vault for coding agents")

option(STILE_STRICT "Take warnings for errors" OFF)
option(STILE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(STILE_FUZZ "Instrument for libFuzzer; needs clang and STILE_SANITIZE" OFF)
option(STILE_ARCHIVE "Look for libraries and root certificates beside the program; see scripts/package" OFF)
option(STILE_TESTS "Build the unit tests" OFF)

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

# Makes a target of the C files in one folder. The libraries that follow are all that it may include.
function(stile_folder folder)
  get_filename_component(name ${folder} NAME)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  if(sources)
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${ARGN})
  else()
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE ${ARGN})
  endif()
endfunction()

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)

stile_folder(base PkgConfig::crypto PkgConfig::json PkgConfig::patterns PkgConfig::names PkgConfig::seccomp)
stile_folder(vault base PkgConfig::keyring)
stile_folder(proxy/policy base)
stile_folder(proxy/wire base PkgConfig::http2)
stile_folder(pac wire PkgConfig::script PkgConfig::tls)
stile_folder(proxy/exchange wire policy vault pac PkgConfig::codings)
stile_folder(proxy/channel policy vault pac PkgConfig::loop)
stile_folder(proxy/net base PkgConfig::tls PkgConfig::dns PkgConfig::loop)
stile_folder(proxy/worker channel exchange net)
stile_folder(proxy/keeper channel PkgConfig::web)
stile_folder(proxy/confine keeper)

# Each file in cli/commands defines the command that it is named after.
file(GLOB commands CONFIGURE_DEPENDS cli/commands/*.c)
list(TRANSFORM commands REPLACE ".*/(.*)\\.c$" "COMMAND(command_\\1)\n" OUTPUT_VARIABLE command_list)
string(JOIN "" command_list ${command_list})
file(CONFIGURE OUTPUT generated/command_list.inc CONTENT "${command_list}")

file(GLOB_RECURSE cli CONFIGURE_DEPENDS cli/*.c)
add_executable(stile ${cli})
target_link_libraries(stile PRIVATE confine keeper worker PkgConfig::bus)

include(cmake/install.cmake)

if(STILE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()

add_subdirectory(tests/bench EXCLUDE_FROM_ALL)
add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)

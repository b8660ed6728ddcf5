# The system's libraries, each as PkgConfig::NAME. A minimum is the oldest version that the tests are run with:
# see the system `oldest` in scripts/systems.
find_package(PkgConfig REQUIRED)

function(stile_dependency name)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET GLOBAL ${ARGN})
endfunction()

# One that is loaded only when it is needed (base/library.h). Loaded::NAME gives its headers, and the name of its
# file as NAME_LIBRARY.
function(stile_loaded_dependency name)
  stile_dependency(${name} ${ARGN})
  get_target_property(files PkgConfig::${name} INTERFACE_LINK_LIBRARIES)
  list(GET files 0 file)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  if(NOT headers MATCHES "SONAME +([^\n]+)")
    message(FATAL_ERROR "${file} is not a shared library")
  endif()
  string(TOUPPER ${name}_LIBRARY macro)
  add_library(Loaded::${name} INTERFACE IMPORTED GLOBAL)
  target_compile_definitions(Loaded::${name} INTERFACE ${macro}="${CMAKE_MATCH_1}")
  target_include_directories(Loaded::${name} INTERFACE ${${name}_INCLUDE_DIRS})
  set(LOADED_LIBRARIES ${LOADED_LIBRARIES} ${file} PARENT_SCOPE)
endfunction()

stile_dependency(crypto libcrypto>=3)
stile_dependency(http2 libnghttp2>=1.43)
stile_dependency(json jansson>=2.13)
stile_dependency(loop libuv>=1.40)
stile_dependency(patterns libpcre2-8>=10.36)
stile_dependency(seccomp libseccomp>=2.5.1)
stile_dependency(tls libssl>=3)

stile_loaded_dependency(brotli libbrotlidec>=1.0.9)
stile_loaded_dependency(bus gio-2.0>=2.66)
stile_loaded_dependency(dns libcares>=1.17.1)
stile_loaded_dependency(idn libidn2>=2.3)
stile_loaded_dependency(keyring libsecret-1>=0.20.4)
stile_loaded_dependency(script duktape>=2.2) # 2.5, which gives pkg-config the version 2.2
stile_loaded_dependency(suffixes libpsl>=0.21)
stile_loaded_dependency(web libmicrohttpd>=0.9.72)
stile_loaded_dependency(zlib zlib>=1.2.11)
stile_loaded_dependency(zstd libzstd>=1.4.8)

# A program, so its version is checked when it is run.
set(BUBBLEWRAP_MINIMUM 0.4.1)
add_compile_definitions(BUBBLEWRAP_MINIMUM="${BUBBLEWRAP_MINIMUM}")

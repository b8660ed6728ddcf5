# Language, warnings and hardening, for every target.
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

include(CheckCCompilerFlag)
include(CheckPIESupported)
check_pie_supported()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions(_GNU_SOURCE STILE_VERSION="${PROJECT_VERSION}")
add_compile_options(
  $<$<OR:$<BOOL:${STILE_STRICT}>,$<BOOL:${STILE_SANITIZE}>>:-Werror>
  -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wvla -Wundef -Wwrite-strings
  -Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough
  -fstack-protector-strong -fstack-clash-protection -fvisibility=hidden
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack,--as-needed)

set(CMAKE_REQUIRED_FLAGS -Werror) # clang only warns of a flag for another processor
foreach(flag -fcf-protection=full -mbranch-protection=standard)
  string(MAKE_C_IDENTIFIER "HAS${flag}" supported)
  check_c_compiler_flag(${flag} ${supported})
  if(${supported})
    add_compile_options(${flag})
  endif()
endforeach()
unset(CMAKE_REQUIRED_FLAGS)

if(STILE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(STILE_SANITIZE)
  add_compile_definitions(STILE_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
elseif(NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3)
endif()

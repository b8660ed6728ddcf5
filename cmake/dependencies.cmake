# The system's libraries, each as PkgConfig::NAME.
find_package(PkgConfig REQUIRED)

function(stile_dependency name)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET GLOBAL ${ARGN})
endfunction()

stile_dependency(bus gio-2.0)
stile_dependency(codings zlib libbrotlidec libzstd)
stile_dependency(crypto libcrypto>=3)
stile_dependency(dns libcares)
stile_dependency(http2 libnghttp2)
stile_dependency(json jansson)
stile_dependency(keyring libsecret-1)
stile_dependency(loop libuv)
stile_dependency(names libpsl libidn2)
stile_dependency(patterns libpcre2-8)
stile_dependency(script duktape)
stile_dependency(seccomp libseccomp)
stile_dependency(tls libssl>=3)
stile_dependency(web libmicrohttpd)

include(CheckLibraryExists)
check_library_exists(nghttp2 nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation
                     "${http2_LIBDIR}" HAS_NGHTTP2_BLANKS_OPTION)
if(HAS_NGHTTP2_BLANKS_OPTION)
  add_compile_definitions(HAS_NGHTTP2_BLANKS_OPTION)
endif()

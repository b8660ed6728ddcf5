# The tree's folders, each with all that it may use: other folders, with what those may use, and the system's
# libraries (cmake/dependencies.cmake). The linter holds includes to this table, and the linker holds calls to it.

# Makes a target of the C files in one folder. The target of proxy/net is proxy.net.
function(stile_folder folder)
  string(REPLACE "/" "." name ${folder})
  string(REPLACE "/" "." uses "${ARGN}")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${uses})
  set(STILE_FOLDERS ${STILE_FOLDERS} ${folder} PARENT_SCOPE)
endfunction()

stile_folder(base PkgConfig::crypto PkgConfig::json PkgConfig::patterns)
stile_folder(base/names base Loaded::idn Loaded::suffixes)
stile_folder(base/os base/names PkgConfig::seccomp)

stile_folder(vault/secret base/names)
stile_folder(vault/match vault/secret)
stile_folder(proxy/policy base/os)
stile_folder(reader proxy/policy vault/secret)
stile_folder(reader/process reader)

stile_folder(vault/keys base/os vault/secret Loaded::keyring)
stile_folder(vault/store vault/keys vault/match reader)
stile_folder(vault/sources vault/store)

stile_folder(proxy/wire base/names PkgConfig::http2)
stile_folder(proxy/net base/os PkgConfig::tls Loaded::dns PkgConfig::loop)
stile_folder(proxy/channel proxy/policy PkgConfig::loop)

stile_folder(pac proxy/channel proxy/wire Loaded::script PkgConfig::tls)
stile_folder(pac/own proxy/policy vault/secret)
stile_folder(control base/os)
stile_folder(control/web base/os Loaded::web)
stile_folder(config control proxy/policy vault/store)
stile_folder(audit proxy/channel vault/secret)
stile_folder(approver control)
stile_folder(approver/notifier approver Loaded::bus)

stile_folder(proxy/filter proxy/wire)
stile_folder(proxy/filter/inject proxy/filter vault/match)
stile_folder(proxy/filter/guard proxy/filter/inject proxy/policy)
stile_folder(proxy/filter/redact proxy/filter/guard Loaded::brotli Loaded::zlib Loaded::zstd)
stile_folder(proxy/filter/aws proxy/filter/inject)
stile_folder(proxy/filter/oauth proxy/filter/redact)

stile_folder(proxy/worker/stream proxy/filter proxy/net)
stile_folder(proxy/worker/shared proxy/channel proxy/filter/oauth proxy/net)
stile_folder(proxy/worker/access proxy/worker/shared)
stile_folder(proxy/worker/origin proxy/worker/access proxy/worker/stream)
stile_folder(proxy/worker/stages proxy/worker/origin proxy/filter/aws)
stile_folder(proxy/worker/request proxy/worker/stages)
stile_folder(proxy/worker/client proxy/worker/request pac/own)
stile_folder(proxy/worker proxy/worker/client)

stile_folder(run/network proxy/channel)
stile_folder(proxy/keeper/shared audit control run/network)
stile_folder(proxy/keeper/upstream proxy/keeper/shared config)
stile_folder(proxy/keeper/settings proxy/keeper/upstream)
stile_folder(proxy/keeper/credentials proxy/keeper/settings vault/sources)
stile_folder(proxy/keeper/approvals proxy/keeper/settings)
stile_folder(proxy/keeper/control proxy/keeper/approvals control/web)
stile_folder(proxy/keeper proxy/keeper/control proxy/keeper/credentials)

stile_folder(run/files config proxy/channel)
stile_folder(run/terminal approver)
stile_folder(run/inside base/os)
stile_folder(run/job run/inside run/files run/terminal)

# stile is one file that runs in several roles. Each role is also linked alone, from its entry points and from no more
# than the folders and libraries that its row names. So a call from a role to anything else fails the build.

# A folder that ends in /* stands for itself and all within it.
function(stile_role name)
  cmake_parse_arguments(PARSE_ARGV 1 role "" "" "ENTRIES;FOLDERS;LIBRARIES")
  set(target role.${name})
  add_executable(${target} cmake/empty_program.c)
  foreach(pattern base/* ${role_FOLDERS})
    string(REPLACE "/*" "(/.*)?" pattern ${pattern})
    set(folders ${STILE_FOLDERS})
    list(FILTER folders INCLUDE REGEX "^${pattern}$")
    foreach(folder ${folders})
      string(REPLACE "/" "." library ${folder})
      list(APPEND archives $<TARGET_FILE:${library}>) # the file alone, without what its target would bring
      add_dependencies(${target} ${library})
    endforeach()
  endforeach()
  list(TRANSFORM role_ENTRIES PREPEND LINKER:--require-defined=)
  list(TRANSFORM role_LIBRARIES PREPEND PkgConfig::)
  target_link_options(${target} PRIVATE ${role_ENTRIES})
  target_link_libraries(${target} PRIVATE -Wl,--start-group ${archives} -Wl,--end-group ${role_LIBRARIES})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY roles)
endfunction()

# Sandboxed. These parse what an agent or an origin sent.
stile_role(worker ENTRIES worker_main
  FOLDERS proxy/worker/* proxy/filter/* proxy/actions proxy/model proxy/wire proxy/net proxy/channel proxy/policy/* proxy/explain pac/own
          vault/secret vault/match
  LIBRARIES crypto http2 json patterns seccomp tls)
stile_role(reader ENTRIES reader_main
  FOLDERS reader/* proxy/policy/* vault/secret
  LIBRARIES crypto json patterns seccomp)
stile_role(pac ENTRIES pac_job_main
  FOLDERS pac proxy/wire
  LIBRARIES crypto patterns seccomp tls)
stile_role(signer ENTRIES signer_main
  FOLDERS signer proxy/channel
  LIBRARIES crypto seccomp)
stile_role(inside ENTRIES inside_main
  FOLDERS run/inside
  LIBRARIES crypto seccomp)

# Not sandboxed. None of these can call the worker's code, or a parser of the reader's.
stile_role(keeper ENTRIES keeper_start keeper_move_in keeper_publish keeper_run keeper_free
  FOLDERS proxy/keeper/* proxy/channel proxy/policy/* audit config control/* reader run/network vault/*
  LIBRARIES crypto json loop patterns seccomp)
stile_role(notifier ENTRIES notifier_main
  FOLDERS approver/* control
  LIBRARIES crypto json)
stile_role(command ENTRIES command_main
  FOLDERS cli proxy/keeper/* proxy/channel proxy/policy/* approver audit config/* control/* pac/own reader run/* vault/*
          proxy/explain proxy/actions proxy/model proxy/wire # the last for `stile connect`, which reads the proxy's own answer to CONNECT
  LIBRARIES crypto json loop patterns seccomp)

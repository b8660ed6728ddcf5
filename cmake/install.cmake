# What `cmake --install`, the Debian package and the archive hold.
include(GNUInstallDirs)
install(TARGETS stile)

# scripts/package fills this folder. An RPATH, unlike a RUNPATH, also serves the libraries' own libraries.
if(STILE_ARCHIVE)
  set(carried lib/stile)
  set_target_properties(stile PROPERTIES INSTALL_RPATH $ORIGIN/../${carried})
  target_link_options(stile PRIVATE LINKER:--disable-new-dtags)
endif()
target_compile_definitions(base.os PRIVATE ARCHIVE_FOLDER="${carried}")

# A program that needs the libraries that stile loads for itself, so that the tools which read a program's needs can name them.
add_executable(loaded_libraries cmake/empty_program.c)
target_link_libraries(loaded_libraries PRIVATE -Wl,--no-as-needed ${LOADED_LIBRARIES} m)

# Installs what a command of stile's prints, so that it cannot fall out of step with --help.
function(stile_install_printed name destination)
  set(file ${PROJECT_BINARY_DIR}/printed/${name})
  add_custom_command(OUTPUT ${file} DEPENDS stile VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/printed
    COMMAND ${CMAKE_COMMAND} -E env STILE_HOME=/nonexistent $<TARGET_FILE:stile> ${ARGN} > ${file})
  add_custom_target(print-${name} ALL DEPENDS ${file})
  install(FILES ${file} DESTINATION ${destination})
endfunction()

stile_install_printed(stile.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
stile_install_printed(stile ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completions bash)
stile_install_printed(_stile ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions completions zsh)
stile_install_printed(stile.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completions fish)

install(FILES conf/stile.conf.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
install(FILES conf/stile.service DESTINATION lib/systemd/user)
install(FILES conf/stile.conf conf/stile.apparmor DESTINATION ${CMAKE_INSTALL_DOCDIR}/conf)
install(FILES README.md SECURITY.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The stile maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
# A package fits the libraries of the system that built it, and so is named for it: 0.1.0-1+debian13.
cmake_host_system_information(RESULT system QUERY DISTRIB_ID)
cmake_host_system_information(RESULT release QUERY DISTRIB_VERSION_ID)
if(NOT release)
  set(release unstable)
endif()
string(REGEX REPLACE "[^A-Za-z0-9.+]" "" CPACK_DEBIAN_PACKAGE_RELEASE 1+${system}${release})
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "An agent behind stile reaches only the hosts that its owner approved,
and uses API keys that it never holds.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "bubblewrap (>= ${BUBBLEWRAP_MINIMUM}), ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gnome-keyring")
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/loaded_packages.cmake)
set(CPACK_LOADED_LIBRARIES ${PROJECT_BINARY_DIR}/loaded_libraries)
include(CPack)

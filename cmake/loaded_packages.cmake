# cpack runs this. It adds the packages of the libraries that stile loads for itself to those that it depends on.
set(folder ${CPACK_LOADED_LIBRARIES}.shlibdeps)
file(WRITE ${folder}/debian/control "") # dpkg-shlibdeps runs only where there is one
execute_process(COMMAND dpkg-shlibdeps --warnings=0 -O ${CPACK_LOADED_LIBRARIES} -xlibc6 WORKING_DIRECTORY ${folder}
                OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "shlibs:Depends=" ", " found "${found}")
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS "${found}")

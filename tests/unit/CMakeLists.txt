# One program a file.
stile_dependency(testing cmocka libbrotlienc)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE confine keeper worker PkgConfig::testing)
  target_compile_definitions(${name} PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_options(test_impostor PRIVATE LINKER:--wrap=malloc,--wrap=realloc)
set_tests_properties(test_impostor PROPERTIES LABELS slow COST 100) # the cost makes it start first

# cli/ is no library, so the parts of it that do no I/O are named.
set(run ${PROJECT_SOURCE_DIR}/cli/run)
target_sources(test_escapes PRIVATE ${run}/escape_filter.c ${run}/fence.c)

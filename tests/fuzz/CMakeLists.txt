# One program, with a target for each parser. scripts/fuzz runs it.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(fuzz ${sources} ${PROJECT_SOURCE_DIR}/cli/run/masking.c ${PROJECT_SOURCE_DIR}/cli/run/key_guess.c
               ${PROJECT_SOURCE_DIR}/cli/command_line/labelled.c)
target_link_libraries(fuzz PRIVATE run.job proxy.keeper proxy.worker reader.process config.import pac signer)
target_link_options(fuzz PRIVATE $<$<BOOL:${STILE_FUZZ}>:-fsanitize=fuzzer>)

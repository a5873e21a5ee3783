# graft::compiled as the command and the tests have it. A host includes compiled.cmake, and keeps its own flags.
include(compiled.cmake)
set_target_properties(graft_compiled PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
set_source_files_properties(rules.cpp dialects.cpp formats.cpp passes.cpp checker.cpp
                            PROPERTIES COMPILE_OPTIONS "${lightly_optimised}")

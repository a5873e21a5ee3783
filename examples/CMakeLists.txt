add_executable(graft graft/main.cpp graft/convert.cpp graft/grad.cpp graft/load.cpp graft/lower.cpp
                     graft/partition.cpp graft/passes.cpp graft/quantize.cpp graft/rules.cpp graft/run.cpp)
find_package(CLI11 CONFIG REQUIRED)
target_link_libraries(graft PRIVATE graft::compiled CLI11::CLI11)
target_compile_definitions(graft PRIVATE GRAFT_VERSION="${PROJECT_VERSION}")
# Loading the C++ runtime as a shared library would cost every run about a millisecond.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" GRAFT_HAS_STATIC_RUNTIME)
if(GRAFT_HAS_STATIC_RUNTIME)
  target_link_options(graft PRIVATE "$<$<CONFIG:Release>:-static-libstdc++;-static-libgcc>")
endif()
set_target_properties(graft PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# What the command does, apart from reading its command line. One file, as most of the time goes to their headers.
set(parts convert grad load lower options page partition passes picture quantize rules run)
list(TRANSFORM parts REPLACE .+ graft/\\0.cpp)
add_library(graft_work OBJECT ${parts})
target_link_libraries(graft_work PUBLIC graft::compiled)
target_compile_definitions(graft_work PUBLIC GRAFT_VERSION="${PROJECT_VERSION}")
target_compile_options(graft_work PUBLIC ${lightly_optimised})
set_target_properties(graft_work PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")

# Loading the C++ runtime as a shared library would cost every run about a millisecond, and a wheel a dependency.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" GRAFT_HAS_STATIC_RUNTIME)
if(GRAFT_HAS_STATIC_RUNTIME)
  target_link_options(graft_work INTERFACE "$<$<CONFIG:Release>:-static-libstdc++;-static-libgcc>")
endif()

add_executable(graft graft/main.cpp)
find_package(CLI11 CONFIG REQUIRED)
target_link_libraries(graft PRIVATE graft_work CLI11::CLI11)
set_target_properties(graft PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(GRAFT_PYTHON_PACKAGE)
  add_subdirectory(python)
endif()

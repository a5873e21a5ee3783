cmake_minimum_required(VERSION 3.25)
project(graft VERSION 0.1.0 DESCRIPTION "Rewrites tensor graphs, and lowers TensorFlow to TOSA" LANGUAGES CXX)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

option(GRAFT_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})

# The library. It carries no flag but the language standard.
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(range-v3 CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)

add_library(graft_headers INTERFACE)
add_library(graft::graft ALIAS graft_headers)
set_target_properties(graft_headers PROPERTIES EXPORT_NAME graft)
target_compile_features(graft_headers INTERFACE cxx_std_20)
target_include_directories(graft_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(graft_headers SYSTEM INTERFACE $<BUILD_INTERFACE:${PROTOZERO_INCLUDE_DIR}>
                                                          $<BUILD_INTERFACE:${FLATBUFFERS_INCLUDE_DIR}>)
target_link_libraries(graft_headers INTERFACE Boost::headers range-v3::range-v3 Eigen3::Eigen Threads::Threads)

if(GRAFT_INSTALL)
  set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/graft)
  file(WRITE ${PROJECT_BINARY_DIR}/package/graft-config.cmake [[
include(CMakeFindDependencyMacro)
find_dependency(Boost 1.74 CONFIG)
find_dependency(range-v3 CONFIG)
find_dependency(Eigen3 CONFIG)
find_dependency(Threads)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h)
if(NOT PROTOZERO_INCLUDE_DIR)
  set(graft_FOUND FALSE)
  set(graft_NOT_FOUND_MESSAGE "graft needs protozero's headers: install them, or set PROTOZERO_INCLUDE_DIR")
elseif(NOT FLATBUFFERS_INCLUDE_DIR)
  set(graft_FOUND FALSE)
  set(graft_NOT_FOUND_MESSAGE "graft needs FlatBuffers' headers: install them, or set FLATBUFFERS_INCLUDE_DIR")
elseif(NOT TARGET graft::graft)
  include("${CMAKE_CURRENT_LIST_DIR}/graft-targets.cmake")
  target_include_directories(graft::graft INTERFACE "${PROTOZERO_INCLUDE_DIR}" "${FLATBUFFERS_INCLUDE_DIR}")
endif()
]])
  write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/graft-config-version.cmake
                                   COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
  install(DIRECTORY include/graft TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp")
  install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
  install(TARGETS graft_headers EXPORT graft-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT graft-targets NAMESPACE graft:: DESTINATION ${package_dir})
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# The command and the tests.
option(BUILD_TESTING "Build the tests and the example programs" ON)
option(GRAFT_BENCHMARKS "Add the targets that bench/run.sh builds; they need MLIR and Google Benchmark" OFF)
option(GRAFT_NATIVE "Optimise for this machine's CPU; turn it off for a command that must run elsewhere" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow)

# Only the kernels have loops to vectorise, so only they get -O3.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# The instruction set decides Eigen's packet types, so every file of a program must be compiled
# for the same one. Without contraction, `a * b + c` rounds the same with and without FMA.
set(optimised $<CONFIG:Release,RelWithDebInfo>)
add_compile_options($<${optimised}:-ffp-contract=off>)
if(GRAFT_NATIVE)
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-march=native GRAFT_HAS_MARCH_NATIVE)
  if(GRAFT_HAS_MARCH_NATIVE)
    add_compile_options($<${optimised}:-march=native>)
  endif()
endif()

add_subdirectory(examples)
target_compile_options(graft_prebuilt_kernels PRIVATE $<$<CONFIG:Release>:-O3>)
if(GRAFT_INSTALL)
  install(TARGETS graft)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

if(GRAFT_BENCHMARKS)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()

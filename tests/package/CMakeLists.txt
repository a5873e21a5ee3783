# A host project, which run.sh builds. It fetches graft if GRAFT_URL is set, and else finds an installation.
cmake_minimum_required(VERSION 3.25)
project(host LANGUAGES CXX)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Werror)
add_compile_options("$<$<CONFIG:Release>:-O3;-march=native;-ffp-contract=off>")

if(GRAFT_URL)
  set(before "${CMAKE_BUILD_TYPE};${CMAKE_CXX_FLAGS_RELEASE};${BUILD_TESTING}")
  include(FetchContent)
  FetchContent_Declare(graft GIT_REPOSITORY ${GRAFT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(graft)

  get_directory_property(subdirectories DIRECTORY ${graft_SOURCE_DIR} SUBDIRECTORIES)
  if(subdirectories OR EXISTS ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
    message(FATAL_ERROR "graft added more than its library")
  endif()
  if(NOT before STREQUAL "${CMAKE_BUILD_TYPE};${CMAKE_CXX_FLAGS_RELEASE};${BUILD_TESTING}")
    message(FATAL_ERROR "graft changed its host's settings")
  endif()
else()
  find_package(graft 0.1 CONFIG REQUIRED)
  # Or the compiler would keep quiet about graft's headers.
  set_target_properties(graft::dsl PROPERTIES SYSTEM OFF)
endif()

foreach(target graft::dsl graft::graft)
  get_target_property(flags ${target} INTERFACE_COMPILE_OPTIONS)
  if(flags)
    message(FATAL_ERROR "${target} passes on flags: ${flags}")
  endif()
endforeach()

add_library(rules rules.cpp)
target_link_libraries(rules PUBLIC graft::dsl)
add_library(lowering lowering.cpp)
target_link_libraries(lowering PUBLIC graft::graft)

find_package(doctest CONFIG REQUIRED)
add_executable(host main.cpp)
target_link_libraries(host PRIVATE rules lowering doctest::doctest)
# doctest's macros use __COUNTER__, which clang 22 calls an extension.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
  target_compile_options(host PRIVATE -Wno-c2y-extensions)
endif()

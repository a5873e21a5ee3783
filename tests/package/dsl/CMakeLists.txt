# A host that wants only the rule language. It fetches graft if GRAFT_URL is set.
cmake_minimum_required(VERSION 3.25)
project(rewriter LANGUAGES CXX)

if(GRAFT_URL)
  include(FetchContent)
  set(GRAFT_DSL_ONLY ON)
  FetchContent_Declare(graft GIT_REPOSITORY ${GRAFT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(graft)
else()
  find_package(graft 0.1 CONFIG REQUIRED COMPONENTS dsl)
endif()

add_executable(rewriter main.cpp)
target_link_libraries(rewriter PRIVATE graft::dsl)

# CMake can be told not to find these, but the compiler would.
foreach(header Eigen/Core protozero/pbf_reader.hpp protozero/pbf_writer.hpp protozero/varint.hpp
               flatbuffers/flatbuffers.h)
  file(CONFIGURE OUTPUT hidden/${header} CONTENT "#error graft::dsl must not need this\n")
endforeach()
target_include_directories(rewriter PRIVATE ${PROJECT_BINARY_DIR}/hidden)

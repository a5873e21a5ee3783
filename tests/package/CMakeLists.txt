# A host project. It takes graft from GRAFT_CHECKOUT if that is set, and else from an installation.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(GRAFT_CHECKOUT)
  set(before "${CMAKE_BUILD_TYPE};${CMAKE_CXX_FLAGS_RELEASE};${BUILD_TESTING}")
  include(FetchContent)
  FetchContent_Declare(graft SOURCE_DIR ${GRAFT_CHECKOUT})
  FetchContent_MakeAvailable(graft)

  get_directory_property(subdirectories DIRECTORY ${GRAFT_CHECKOUT} SUBDIRECTORIES)
  if(subdirectories)
    message(FATAL_ERROR "graft added more than its library: ${subdirectories}")
  endif()
  if(NOT before STREQUAL "${CMAKE_BUILD_TYPE};${CMAKE_CXX_FLAGS_RELEASE};${BUILD_TESTING}")
    message(FATAL_ERROR "graft changed its host's settings")
  endif()
else()
  find_package(graft 0.1 CONFIG REQUIRED)
endif()

get_target_property(flags graft::graft INTERFACE_COMPILE_OPTIONS)
if(flags)
  message(FATAL_ERROR "graft::graft passes on flags: ${flags}")
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE graft::graft)

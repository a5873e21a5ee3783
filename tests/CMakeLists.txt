find_package(doctest CONFIG REQUIRED)

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest graft::graft)
target_include_directories(test_main PUBLIC .)
target_compile_definitions(test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                                            GRAFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# tests/ir/graph_test.cpp becomes the target and the test ir_graph_test.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
foreach(source IN LISTS sources)
  string(REGEX REPLACE "\\.cpp$" "" name ${source})
  string(REPLACE "/" "_" name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_main)
  target_compile_options(${name} PRIVATE -O0)
  if(source MATCHES "^(rules|verify)/")
    target_link_libraries(${name} PRIVATE $<TARGET_NAME_IF_EXISTS:graft_prebuilt_rules>)
  endif()
  if(source MATCHES "^(kernels|rules|verify)/")
    target_link_libraries(${name} PRIVATE $<TARGET_NAME_IF_EXISTS:graft_prebuilt_kernels>)
  endif()
  add_test(NAME ${name} COMMAND ${name})
endforeach()

find_package(doctest CONFIG REQUIRED)

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest graft::graft)
target_include_directories(test_main PUBLIC .)
target_compile_definitions(test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                                            GRAFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# doctest's macros use __COUNTER__, which clang 22 calls an extension.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
  target_compile_options(test_main PUBLIC -Wno-c2y-extensions)
endif()

# This pays with clang, and hardly with g++. It hides a missing include, which the release build finds.
option(GRAFT_PRECOMPILE "Precompile the headers that the tests, the examples and the command share" OFF)
if(GRAFT_PRECOMPILE)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  foreach(target low_headers high_headers)
    add_library(${target} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
    target_link_libraries(${target} PRIVATE test_main)
    target_compile_options(${target} PRIVATE -O0)
    target_precompile_headers(${target} PRIVATE <graft/dsl.hpp>)
  endforeach()
  target_compile_definitions(high_headers PRIVATE GRAFT_COMPILED)
  target_precompile_headers(high_headers PRIVATE <graft/graft.hpp>)
endif()

function(use_precompiled target headers)
  if(GRAFT_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM ${headers})
  endif()
endfunction()

use_precompiled(graft_work high_headers)

# These are too slow without optimisation, so the sanitizer build leaves them out.
set(slow_tests rules_op_table_test verify_check_test verify_steering_test verify_meanings_test passes_scale_test)

# Most of the time goes to the headers, so by default the tests of a folder are one file, each in a namespace.
option(GRAFT_JOIN_TESTS "Build one program for each folder of tests, such as io_tests, and not one for each file" ON)

function(add_test_program program)
  set(includes "")
  set(bodies "")
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} lines REGEX "^#include")
    list(APPEND includes ${lines})
    cmake_path(GET source STEM stem)
    cmake_path(GET source PARENT_PATH folder)
    string(APPEND bodies "namespace in_${stem} {\n#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n}\n")
    add_test(NAME ${folder}_${stem} COMMAND ${program} --source-file=*/${stem}.cpp)
    set_tests_properties(${folder}_${stem} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 ")
  endforeach()
  list(REMOVE_DUPLICATES includes)
  list(JOIN includes "\n" includes)
  file(CONFIGURE OUTPUT ${program}.cpp CONTENT "${includes}\n${bodies}" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})

  add_executable(${program} ${CMAKE_CURRENT_BINARY_DIR}/${program}.cpp)
  target_include_directories(${program} PRIVATE ${folder})
  target_link_libraries(${program} PRIVATE test_main)
  target_compile_options(${program} PRIVATE -O0 $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # The lowest layers are tested header-only, and so need not wait for the rules and kernels.
  if(folder MATCHES "^(ir|pattern|rewrite)$")
    use_precompiled(${program} low_headers)
  else()
    use_precompiled(${program} high_headers)
    target_link_libraries(${program} PRIVATE graft::compiled)
  endif()
  # These run the command as a user does.
  if(folder STREQUAL command)
    add_dependencies(${program} graft)
    target_compile_definitions(${program} PRIVATE GRAFT_COMMAND="$<TARGET_FILE:graft>" GRAFT_VERSION="${PROJECT_VERSION}")
  endif()
endfunction()

# tests/ir/ir_test.cpp becomes the test ir_ir_test.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
set(programs "")
foreach(source IN LISTS sources)
  string(REGEX REPLACE "(.*)/(.*)\\.cpp$" "\\1_\\2" program ${source})
  if(program IN_LIST slow_tests AND CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    list(REMOVE_ITEM slow_tests ${program})
    continue()
  endif()
  # A slow one needs the library's optimised code, and a linker would prefer the other tests' copies of it.
  if(GRAFT_JOIN_TESTS AND NOT program IN_LIST slow_tests)
    string(REGEX REPLACE "/.*" _tests program ${source})
  endif()
  list(APPEND programs ${program})
  list(APPEND ${program}_sources ${source})
endforeach()
list(REMOVE_DUPLICATES programs)
foreach(program IN LISTS programs)
  add_test_program(${program} ${${program}_sources})
endforeach()

add_test(NAME rules_check COMMAND graft rules --check)
add_test(NAME rules_lint COMMAND graft rules --lint)

# The recorded cases, through MLIR's validator and compiler as well as graft's own kernels. Debian's NumPy
# belongs to /usr/bin/python3, whichever Python comes first on the path.
find_program(GRAFT_PYTHON python3 HINTS /usr/bin REQUIRED)
add_test(NAME rules_prove COMMAND ${GRAFT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/docs/evidence.py $<TARGET_FILE:graft>)
set_tests_properties(rules_check rules_prove PROPERTIES PROCESSORS 2)
set(seed_flags --skip reprint)  # It is half of this large group's time. The other groups keep it.
foreach(group seed edge reported more rewrite control)
  add_test(NAME conformance_${group} COMMAND ${GRAFT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/conformance/check.py
                                             $<TARGET_FILE:graft> ${group}/* ${${group}_flags})
  set_tests_properties(conformance_${group} PROPERTIES LABELS optimised PROCESSORS 2)
endforeach()
set(kit ${CMAKE_CURRENT_SOURCE_DIR}/conformance)
file(GLOB archives CONFIGURE_DEPENDS RELATIVE ${kit} ${kit}/*.tar.xz)
list(TRANSFORM archives REPLACE "\\.tar\\.xz$" "")
list(REMOVE_ITEM archives ops)
foreach(cases IN LISTS archives)
  add_test(NAME conformance_${cases}
           COMMAND ${GRAFT_PYTHON} -B ${kit}/check.py $<TARGET_FILE:graft> --cases ${kit}/${cases}.tar.xz)
  set_tests_properties(conformance_${cases} PROPERTIES LABELS optimised PROCESSORS 2)
endforeach()

add_test(NAME conformance_every_gradient COMMAND ${GRAFT_PYTHON} -B ${kit}/every_gradient.py $<TARGET_FILE:graft>)

# The shipped rules, printed and read back, lower those cases to the same bytes.
set(ops_sample seed/*-1 edge/* reported/* more/* rewrite/* control/*)
foreach(cases ops ${archives})
  add_test(NAME round_trip_${cases}
           COMMAND ${GRAFT_PYTHON} -B ${kit}/round_trip.py $<TARGET_FILE:graft> --cases ${kit}/${cases}.tar.xz
                   ${${cases}_sample})
  set_tests_properties(round_trip_${cases} PROPERTIES LABELS optimised PROCESSORS 2)
endforeach()

# Each may have to install its judge, so they take turns.
function(add_judged_test name judge)
  add_test(NAME conformance_${name} COMMAND ${kit}/judge.sh ${judge} $<TARGET_FILE:graft> ${ARGN})
  set_tests_properties(conformance_${name} PROPERTIES RESOURCE_LOCK judges LABELS optimised PROCESSORS 2)
endfunction()

option(GRAFT_REFERENCE_MODEL "Also test against TOSA's reference model, which is installed from PyPI" OFF)
if(GRAFT_REFERENCE_MODEL)
  foreach(cases ops ${archives})
    add_judged_test(reference_${cases} reference --cases ${kit}/${cases}.tar.xz)
    add_judged_test(tosa_1_0_${cases} reference --flag=--target=tosa-1.0 --cases ${kit}/${cases}.tar.xz)
  endforeach()
  foreach(npu u55 u85)
    set(for_npu reference --vela --flag=--target=ethos-${npu} --cases)
    add_judged_test(${npu}_int8 ${for_npu} ${kit}/int8.tar.xz int8/ADD int8/MUL_broadcast int8/CONV_2D_per_channel
                    int8/TRANSPOSE_CONV_per_tensor int8/MEAN_rescaled int8/PAD int8/PRELU int8/QUANTIZE_uint8 int8/SOFTMAX)
    add_judged_test(${npu}_recurrent ${for_npu} ${kit}/recurrent.tar.xz recurrent/integer_svdf)
  endforeach()
endif()
option(GRAFT_IREE "Also test a sample of the cases on IREE, which is installed from PyPI" OFF)
if(GRAFT_IREE)
  add_judged_test(iree iree control/* reported/* edge/Mul* seed/*-7 seed/Pad* seed/StridedSlice-10)
endif()
# Tests with this label are too slow without optimisation, so the sanitizer build leaves them out.
set_tests_properties(rules_check rules_lint rules_prove ${slow_tests} PROPERTIES LABELS optimised)
# This one stands in for rules_check there, so the release build leaves it out.
set_tests_properties(rules_check_all_test PROPERTIES LABELS abridged COST 100)

# examples/lower.cpp becomes the target and the test example_lower. Each is given the example model.
function(add_example_test prefix source library)
  cmake_path(GET source STEM name)
  add_executable(${prefix}_${name} ${source})
  target_link_libraries(${prefix}_${name} PRIVATE ${library})
  target_compile_options(${prefix}_${name} PRIVATE -O0)
  add_test(NAME ${prefix}_${name} COMMAND ${prefix}_${name} ${PROJECT_SOURCE_DIR}/examples/shapes.pb)
endfunction()

file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp)
foreach(source IN LISTS examples)
  add_example_test(example ${source} graft::compiled)
  cmake_path(GET source STEM name)
  use_precompiled(example_${name} high_headers)
endforeach()
add_test(NAME example_rule_file_swish COMMAND example_rule_file swish.pbtxt my.rules
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/examples)
set_tests_properties(example_own_target PROPERTIES PASS_REGULAR_EXPRESSION "clamp-as-min-max.*own-softmax.* agrees")

# fuzz/run.sh builds the fuzzers. This target only gives clang-tidy their flags.
add_library(fuzz_readers OBJECT EXCLUDE_FROM_ALL fuzz/readers.cpp)
target_link_libraries(fuzz_readers PRIVATE graft::graft)

foreach(name layers comments compiled tables)
  add_test(NAME structure_${name} COMMAND ${GRAFT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/structure/${name}.py)
endforeach()

if(GRAFT_PYTHON_PACKAGE)
  foreach(name package page manual)
    add_test(NAME python_${name} COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider
                                         ${CMAKE_CURRENT_SOURCE_DIR}/python/test_${name}.py)
    set_tests_properties(python_${name} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
                         ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_BINARY_DIR})
  endforeach()
endif()

add_subdirectory(errors)
add_test(NAME docs_snippets COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/docs/snippets.cmake)

# Each builds and runs package/, a host project, outside the checkout. They are slow, so they share the variations
# between them, and start first.
function(add_package_test way)
  add_test(NAME package_${way} COMMAND ${PROJECT_SOURCE_DIR}/tests/package/run.sh ${way} ${ARGN})
  cmake_path(GET CMAKE_COMMAND PARENT_PATH tools)
  set_tests_properties(package_${way} PROPERTIES LABELS package COST 100
                       ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}"
                       ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${tools})
endfunction()

# The archive holds what an install gives. Its host compiles the whole library again, so only `.ci/run host` builds that.
# `released` builds a host from the headers alone.
add_package_test(archive -DHOST_COMPILED=ON)
set_property(TEST package_archive APPEND PROPERTY ENVIRONMENT GRAFT_HOST_BUILD=no)
add_package_test(dsl -DCMAKE_CXX_STANDARD=23)
option(GRAFT_TEST_RELEASED "Also build the programs of earlier releases, each of which compiles the whole library" ON)
if(GRAFT_TEST_RELEASED)
  add_subdirectory(released)
endif()
if(GRAFT_INSTALL)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
  add_test(NAME package_install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
  add_test(NAME package_command COMMAND ${prefix}/${CMAKE_INSTALL_BINDIR}/graft --version)
  add_test(NAME package_remove COMMAND ${CMAKE_COMMAND} -E rm -rf ${prefix})
  set_tests_properties(package_install PROPERTIES FIXTURES_SETUP installed LABELS package)
  set_tests_properties(package_command PROPERTIES FIXTURES_REQUIRED installed LABELS package)
  set_tests_properties(package_remove PROPERTIES FIXTURES_CLEANUP installed LABELS package)
endif()

# Programs written against a release keep working. The archive holds that release's examples and its host project
# (tests/package), unchanged, and the names of its headers and rules. Never edit it.
set(released ${CMAKE_CURRENT_BINARY_DIR}/0.1.0)
file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/0.1.0.tar.xz DESTINATION ${released})

file(GLOB sources ${released}/examples/*.cpp)
foreach(source IN LISTS sources)
  # The host project below already compiles a whole lowering from the headers.
  if(source MATCHES "lower_model")
    add_example_test(released ${source} graft::compiled)
  else()
    add_example_test(released ${source} graft::graft)
  endif()
endforeach()

add_package_test(fetched -DCMAKE_CXX_FLAGS=-fno-rtti -DBUILD_SHARED_LIBS=ON)
set_property(TEST package_fetched APPEND PROPERTY ENVIRONMENT GRAFT_HOST=${released}/package)

file(STRINGS ${released}/headers.txt headers)
add_test(NAME released_headers COMMAND ${CMAKE_COMMAND} -E md5sum ${headers} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/include)

file(STRINGS ${released}/rules.txt rules)
add_test(NAME released_rules COMMAND graft rules ${rules})

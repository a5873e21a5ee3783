find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# nanobind's own sources are not held to graft's warnings.
block()
  get_directory_property(options COMPILE_OPTIONS)
  list(FILTER options EXCLUDE REGEX "^-W")
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")
  set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
  nanobind_add_module(_graft NB_SUPPRESS_WARNINGS NOMINSIZE module.cpp)
endblock()
target_compile_options(_graft PRIVATE -Wall -Wextra -Wconversion -Wshadow)
target_link_libraries(_graft PRIVATE graft_work)
# Another module may bring another C++ runtime.
target_link_options(_graft PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
set_target_properties(_graft PROPERTIES COMPILE_WARNING_AS_ERROR "${CMAKE_COMPILE_WARNING_AS_ERROR}"
                                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/graft)

if(SKBUILD)
  install(TARGETS _graft LIBRARY DESTINATION graft COMPONENT graft_python)
  install(TARGETS graft RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT graft_python)
else()
  # So that python/ in the build folder can be imported from.
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} graft/*.py)
  foreach(source IN LISTS sources)
    configure_file(${source} ${PROJECT_BINARY_DIR}/python/${source} COPYONLY)
  endforeach()
endif()

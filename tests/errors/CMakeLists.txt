# Each case of mistakes.cpp is a test on g++ and on clang, whichever are installed, such as
# error_gcc_unbound_in_a_guard. They run the compilers themselves, so one build of the project is enough.
find_program(GRAFT_ERRORS_gcc NAMES g++-12 g++)
find_program(GRAFT_ERRORS_clang NAMES clang++-22)

set(source ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
file(STRINGS ${source} cases REGEX "^#elif")

set(flags -std=c++20 -I${PROJECT_SOURCE_DIR}/include)
get_target_property(boost_directories Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM boost_directories PREPEND -I)
list(APPEND flags ${boost_directories})
set(clang_only -fpch-instantiate-templates)

foreach(family gcc clang)
  if(NOT GRAFT_ERRORS_${family})
    message(STATUS "No ${family}: its compile errors are not tested")
    continue()
  endif()
  # Both compilers answer `-include NAME` with NAME.gch.
  set(header ${CMAKE_CURRENT_BINARY_DIR}/${family}.hpp)
  set(compile ${GRAFT_ERRORS_${family}} ${flags} -include ${header} -fsyntax-only ${source})
  add_test(NAME error_${family}_precompile
           COMMAND ${GRAFT_ERRORS_${family}} ${flags} ${${family}_only} -xc++-header
                   ${CMAKE_CURRENT_SOURCE_DIR}/dialect.hpp -o ${header}.gch)
  add_test(NAME error_${family}_control COMMAND ${compile})
  set(tests error_${family}_control)
  foreach(case IN LISTS cases)
    if(NOT case MATCHES "^#elif defined\\(([A-Z_]+)\\)  // (.+)$")
      message(FATAL_ERROR "mistakes.cpp: cannot read '${case}'")
    endif()
    string(TOLOWER error_${family}_${CMAKE_MATCH_1} name)
    add_test(NAME ${name}
             COMMAND ${CMAKE_COMMAND} "-DCOMPILE=${compile};-DMISTAKEN;-D${CMAKE_MATCH_1}"
                     "-DEXPECTED=${CMAKE_MATCH_2}" -P ${CMAKE_CURRENT_SOURCE_DIR}/expect.cmake)
    list(APPEND tests ${name})
  endforeach()
  set_tests_properties(error_${family}_precompile PROPERTIES FIXTURES_SETUP ${family}_header LABELS errors)
  set_tests_properties(${tests} PROPERTIES FIXTURES_REQUIRED ${family}_header LABELS errors)
endforeach()

# Defines graft::compiled from the sources beside this file. The installed package includes it too, so the sources are
# always built in the host's tree, with the host's compiler and flags, and only if something links them.
cmake_policy(VERSION 3.25)

add_library(graft_compiled INTERFACE)
add_library(graft::compiled ALIAS graft_compiled)

# Each source is a library of its own, so that one of graft's tests waits only for those that it calls.
function(_graft_add_part part)
  set(name graft_compiled_${part})
  list(TRANSFORM ARGN PREPEND graft_compiled_ OUTPUT_VARIABLE called)
  add_library(${name} STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${part}.cpp")
  target_compile_definitions(${name} PUBLIC GRAFT_COMPILED)
  target_link_libraries(${name} PUBLIC graft::graft INTERFACE ${called})
  # A host may link it into a shared library.
  if(NOT DEFINED CMAKE_POSITION_INDEPENDENT_CODE)
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
  target_link_libraries(graft_compiled INTERFACE ${name})
endfunction()

_graft_add_part(dialects)
_graft_add_part(engine)
_graft_add_part(passes engine)
_graft_add_part(checker)
_graft_add_part(formats)
_graft_add_part(tf_kernels)
_graft_add_part(tosa_kernels)
_graft_add_part(rules)

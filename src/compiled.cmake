# Defines graft::compiled from the sources beside this file. The installed package includes it too, so the sources are
# always built in the host's tree, with the host's compiler and flags, and only if something links them.
block(SCOPE_FOR VARIABLES)
  # Of an inline function, a linker keeps the first copy, so those where speed counts come first. Then the slowest to
  # compile, so that none is left alone at the end.
  set(sources engine.cpp kernels.cpp rules.cpp formats.cpp passes.cpp checker.cpp dialects.cpp)
  list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_LIST_DIR}/")
  add_library(graft_compiled STATIC EXCLUDE_FROM_ALL ${sources})
endblock()
add_library(graft::compiled ALIAS graft_compiled)
target_compile_definitions(graft_compiled PUBLIC GRAFT_COMPILED)
target_link_libraries(graft_compiled PUBLIC graft::graft)

# A host may link it into a shared library.
if(NOT DEFINED CMAKE_POSITION_INDEPENDENT_CODE)
  set_target_properties(graft_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
endif()

# The kernels and rules take most of the build, so the command and the tests share one copy of each.
foreach(part kernels rules)
  file(GLOB sources CONFIGURE_DEPENDS graft/prebuilt/*${part}.cpp)
  if(sources)
    add_library(graft_prebuilt_${part} STATIC ${sources})
    target_include_directories(graft_prebuilt_${part} PUBLIC graft)
    target_link_libraries(graft_prebuilt_${part} PUBLIC graft::graft)
  endif()
endforeach()

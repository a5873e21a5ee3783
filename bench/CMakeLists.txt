find_package(benchmark CONFIG REQUIRED)

# MLIR is linked statically, which spares it the indirect calls of a shared library.
set(GRAFT_LLVM_ROOT /usr/lib/llvm-22 CACHE PATH "Where LLVM and MLIR 22 are installed")
file(GLOB archives ${GRAFT_LLVM_ROOT}/lib/libMLIR*.a ${GRAFT_LLVM_ROOT}/lib/libLLVM[DS]*.a)
add_library(bench_mlir INTERFACE)
target_include_directories(bench_mlir SYSTEM INTERFACE ${GRAFT_LLVM_ROOT}/include)
target_link_libraries(bench_mlir INTERFACE "$<LINK_GROUP:RESCAN,${archives}>")

add_executable(bench_engine engine/main.cpp engine/graft_side.cpp engine/mlir_side.cpp)
target_link_libraries(bench_engine PRIVATE graft::compiled bench_mlir benchmark::benchmark)

# compile.py compiles these itself. The target tells clang-tidy and editors their flags.
add_library(bench_compile OBJECT three_rules.cpp three_patterns.cpp pipeline.cpp one_rule.cpp one_rule_narrow.cpp)
target_link_libraries(bench_compile PRIVATE graft::compiled bench_mlir)

add_executable(bench_kernels kernels.cpp)
target_link_libraries(bench_kernels PRIVATE graft::compiled benchmark::benchmark)

add_executable(bench_mutants mutants/main.cpp)
target_link_libraries(bench_mutants PRIVATE graft::compiled)

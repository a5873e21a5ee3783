cmake_minimum_required(VERSION 3.25)
project(graft VERSION 0.1.0 LANGUAGES CXX)

find_package(Boost 1.74 CONFIG REQUIRED)
find_package(range-v3 CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_library(graft_headers INTERFACE)
add_library(graft::graft ALIAS graft_headers)
target_compile_features(graft_headers INTERFACE cxx_std_20)
target_include_directories(graft_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(graft_headers INTERFACE Boost::headers range-v3::range-v3 Eigen3::Eigen Threads::Threads)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow)

add_subdirectory(examples)
enable_testing()
add_subdirectory(tests)

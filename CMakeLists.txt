cmake_minimum_required(VERSION 3.25)
project(firn VERSION 0.1.0 DESCRIPTION "A model compiler for microcontrollers" LANGUAGES C CXX)

find_package(GTest QUIET)
find_package(rapidcheck QUIET)
set(has_test_libraries OFF)
if(GTest_FOUND AND rapidcheck_FOUND)
  set(has_test_libraries ON)
endif()

option(FIRN_BUILD_TESTS "Build the tests" ${has_test_libraries})
option(FIRN_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/library.cmake)
include(cmake/embed.cmake)

add_subdirectory(src)
include(cmake/install.cmake)
if(FIRN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

cmake_minimum_required(VERSION 3.25)
project(brownout VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Injects faults into HTTP clients and scores how they cope")

# A project that fetches this one wants the library, and should not need the harness's dependencies.
option(BROWNOUT_HARNESS "Build the brownout program, not only the resilience library" ${PROJECT_IS_TOP_LEVEL})
option(BROWNOUT_TESTS "Build the tests" OFF)
option(BROWNOUT_BENCHMARKS "Build the benchmarks" OFF)
option(BROWNOUT_WERROR "Treat compiler warnings as errors" OFF)
set(BROWNOUT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/targets.cmake)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

# Each folder is a target that links only what it may use.
set(folders harness/resilience)
if(BROWNOUT_HARNESS)
  include(cmake/dependencies.cmake)
  list(APPEND folders mocks reports harness/clocks/warp harness/clocks harness/checks harness/subjects
       harness/scenario harness/run harness/cli)
endif()
if(BROWNOUT_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  list(APPEND folders tests/resilience)
endif()
if(BROWNOUT_TESTS AND BROWNOUT_HARNESS)
  list(APPEND folders tests/support tests/mocks tests/reports tests/warp tests/checks tests/scenario
       tests/subjects tests/run tests/cli)
endif()
if(BROWNOUT_BENCHMARKS)
  list(APPEND folders tests/bench)
endif()
foreach(folder IN LISTS folders)
  if(EXISTS "${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()
if(BROWNOUT_HARNESS AND PROJECT_IS_TOP_LEVEL)
  include(cmake/packaging.cmake)
endif()

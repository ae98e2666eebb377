# A project of its own that uses the library, installed or fetched.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(FETCH_FROM)
  include(FetchContent)
  FetchContent_Declare(brownout GIT_REPOSITORY "${FETCH_FROM}" GIT_TAG main)
  FetchContent_MakeAvailable(brownout)
else()
  find_package(brownout 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE brownout::resilience)

if(ADAPTERS)
  find_package(brownout 0.1 REQUIRED COMPONENTS curl beast)
  add_executable(adapters adapters.cpp)
  target_link_libraries(adapters PRIVATE brownout::curl brownout::beast)
endif()

find_package(Boost 1.81 REQUIRED CONFIG)

brownout_test(resilience_test composition_test.cpp policy_test.cpp threads_test.cpp values_test.cpp)
target_link_libraries(resilience_test PRIVATE brownout::resilience Boost::headers)
# One unit, so that Asio and GoogleTest are compiled once.
set_target_properties(resilience_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# These compile a project of their own, which a sanitizer adds nothing to.
if(NOT BROWNOUT_SANITIZE)
  foreach(how find_package FetchContent)
    add_test(NAME Consumer.${how}
      COMMAND "${CMAKE_COMMAND}" -DHOW=${how} "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DBUILD=${PROJECT_BINARY_DIR}"
              "-DGENERATOR=${CMAKE_GENERATOR}" "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFMT=${fmt_DIR}"
              -P "${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake")
    set_tests_properties(Consumer.${how} PROPERTIES TIMEOUT 300 LABELS resilience_test)
  endforeach()
endif()

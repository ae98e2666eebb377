brownout_test(workflow_test defects_test.cpp schedules_test.cpp workflow_test.cpp)
target_link_libraries(workflow_test PRIVATE Boost::json fmt::fmt)
target_compile_definitions(workflow_test PRIVATE "BROWNOUT_PROGRAM=\"$<TARGET_FILE:brownout>\""
                           "LIBRARY_SCENARIOS=\"${PROJECT_SOURCE_DIR}/scenarios/library\"")
add_dependencies(workflow_test brownout)

# The library is gated by brownout itself, as a user's client would be.
add_test(NAME LibraryScenarios.Score100
  COMMAND brownout run "${PROJECT_SOURCE_DIR}/scenarios/library" --min-score recovery=100 --min-score rollback=100
          --min-score timing=100 --out "${CMAKE_CURRENT_BINARY_DIR}/library-report")
set_tests_properties(LibraryScenarios.Score100 PROPERTIES TIMEOUT 300 LABELS workflow_test)

if(TARGET manual_curl)
  add_pytest(Library.adapters "${CMAKE_CURRENT_SOURCE_DIR}/test_library.py")
endif()

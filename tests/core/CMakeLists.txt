brownout_test(core_test json_test.cpp secrets_test.cpp)
target_link_libraries(core_test PRIVATE report_samples brownout_run)
target_compile_definitions(core_test PRIVATE STORED_RESULTS="${CMAKE_CURRENT_SOURCE_DIR}/format_1")

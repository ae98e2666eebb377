brownout_test(reports_test files_test.cpp formats_test.cpp json_test.cpp samples.cpp terminal_test.cpp)
target_link_libraries(reports_test PRIVATE brownout_reports Boost::json)

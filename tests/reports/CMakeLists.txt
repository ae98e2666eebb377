brownout_library(report_samples samples.cpp)
target_link_libraries(report_samples PUBLIC brownout_reports)
target_compile_options(report_samples PRIVATE -O0)

brownout_test(reports_test files_test.cpp formats_test.cpp page_test.cpp terminal_test.cpp)
target_link_libraries(reports_test PRIVATE report_samples Boost::json)

add_executable(write_sample_reports write_samples.cpp)
target_link_libraries(write_sample_reports PRIVATE report_samples)
brownout_options(write_sample_reports)

add_test(NAME Page.InABrowser
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run_browser_test" "${CMAKE_CURRENT_BINARY_DIR}/browser"
                 $<TARGET_FILE:write_sample_reports> $<TARGET_FILE:brownout>)
set_tests_properties(Page.InABrowser PROPERTIES TIMEOUT 300 LABELS "reports_test;browser")

add_executable(judge_traces judge_traces.cpp)
target_link_libraries(judge_traces PRIVATE brownout_run Boost::json)
brownout_options(judge_traces)

add_pytest(Programs.traces "${CMAKE_CURRENT_SOURCE_DIR}/test_traces.py")

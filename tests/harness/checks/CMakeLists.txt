brownout_test(checks_test ../search/audited_upstreams_test.cpp ../policy/grpc_backoff_test.cpp ../policy/inference_test.cpp properties_test.cpp recovery_test.cpp rollback_test.cpp score_test.cpp timing_test.cpp written.cpp)
target_link_libraries(checks_test PRIVATE brownout_test_support ZLIB::ZLIB)

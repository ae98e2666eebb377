brownout_test(mocks_test chains_test.cpp faults_test.cpp http_test.cpp ledger_test.cpp routes_test.cpp)
target_link_libraries(mocks_test PRIVATE brownout_test_support)

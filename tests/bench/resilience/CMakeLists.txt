find_package(benchmark REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)

add_executable(resilience_bench allocations.cpp calls.cpp)
target_link_libraries(resilience_bench PRIVATE brownout::resilience Boost::headers benchmark::benchmark_main)
brownout_options(resilience_bench)

find_package(benchmark REQUIRED)
find_package(CURL 7.87 REQUIRED)

add_executable(resilience_bench adapters.cpp allocations.cpp calls.cpp)
target_link_libraries(resilience_bench PRIVATE brownout::beast brownout::curl CURL::libcurl benchmark::benchmark_main)
brownout_options(resilience_bench)

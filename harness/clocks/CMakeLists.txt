brownout_library(brownout_clocks noise.cpp real_clock.cpp virtual_clock.cpp warp_clock.cpp)
target_link_libraries(brownout_clocks PUBLIC brownout_mocks PRIVATE brownout_warp)

brownout_library(brownout_subjects command.cpp descriptor.cpp keeper.cpp launcher.cpp output.cpp process.cpp
                 service.cpp)
target_link_libraries(brownout_subjects PUBLIC brownout_clocks)

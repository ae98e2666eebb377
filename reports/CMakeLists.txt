brownout_library(brownout_reports
  annotations.cpp files.cpp json_reader.cpp json_writer.cpp junit.cpp markdown.cpp overview.cpp terminal.cpp
  text.cpp wording.cpp)
target_link_libraries(brownout_reports PUBLIC brownout_history PRIVATE Boost::json)

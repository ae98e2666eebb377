brownout_library(brownout_reports
  annotations.cpp files.cpp json_reader.cpp json_writer.cpp junit.cpp markdown.cpp overview.cpp terminal.cpp
  text.cpp wording.cpp
  html/exploration_view.cpp html/page.cpp html/plots.cpp html/run_view.cpp html/scenario_view.cpp
  html/template.cpp html/time_axis.cpp html/timeline.cpp html/timeline_layout.cpp)
target_link_libraries(brownout_reports PUBLIC brownout_history PRIVATE Boost::json)

file(GLOB assets CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/html/assets/*")
brownout_embed(brownout_reports report_assets "${CMAKE_CURRENT_SOURCE_DIR}/html/assets" ${assets})

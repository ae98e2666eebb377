brownout_library(brownout_scenario
  duration_text.cpp includes.cpp load.cpp names.cpp node.cpp problems.cpp read_expectations.cpp read_faults.cpp
  read_policy.cpp read_replies.cpp read_subject.cpp read_upstreams.cpp read_workflow.cpp source_text.cpp table.cpp
  toml_reader.cpp)
target_link_libraries(brownout_scenario PUBLIC brownout_checks brownout_subjects PRIVATE toml11::toml11)

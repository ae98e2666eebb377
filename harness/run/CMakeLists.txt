brownout_library(brownout_run
  audit.cpp baseline.cpp calls.cpp control.cpp explore.cpp gate.cpp healthy.cpp injection.cpp interrupt.cpp merge.cpp
  run.cpp search.cpp selection.cpp serve.cpp suite.cpp tool.cpp trial.cpp user_check.cpp verdict.cpp)
target_link_libraries(brownout_run PUBLIC brownout_scenario)

file(GLOB catalogue CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/scenarios/audit/*.toml")
brownout_embed(brownout_run audit_catalogue "${PROJECT_SOURCE_DIR}/scenarios/audit" ${catalogue})

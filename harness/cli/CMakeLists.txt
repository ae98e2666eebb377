add_executable(brownout arguments.cpp audit.cpp conclusion.cpp console.cpp explore.cpp init.cpp list.cpp main.cpp
               report.cpp run.cpp schema.cpp serve.cpp validate.cpp)
brownout_options(brownout)
target_link_libraries(brownout PRIVATE brownout_run CLI11::CLI11)
target_compile_definitions(brownout PRIVATE BROWNOUT_VERSION="${PROJECT_VERSION}")
set_target_properties(brownout PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

file(GLOB starters CONFIGURE_DEPENDS starters/*)
brownout_embed(brownout starter_files "${CMAKE_CURRENT_SOURCE_DIR}/starters" ${starters})
set(schema_folder "${PROJECT_SOURCE_DIR}/harness/scenario")
brownout_embed(brownout schema_files "${schema_folder}" "${schema_folder}/scenario.schema.json")
install(TARGETS brownout COMPONENT program)

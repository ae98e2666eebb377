# Apart from the program, so that the package can link the same objects in its own way.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(brownout_cli OBJECT ${sources})
brownout_options(brownout_cli)
brownout_batches(brownout_cli)
target_link_libraries(brownout_cli PUBLIC brownout_drafts PRIVATE CLI11::CLI11)
target_compile_definitions(brownout_cli PRIVATE BROWNOUT_VERSION="${PROJECT_VERSION}")

file(GLOB starters CONFIGURE_DEPENDS starters/*)
brownout_embed(brownout_cli starter_files "${CMAKE_CURRENT_SOURCE_DIR}/starters" ${starters})
set(schema_folder "${PROJECT_SOURCE_DIR}/harness/scenario")
brownout_embed(brownout_cli schema_files "${schema_folder}" "${schema_folder}/scenario.schema.json")

add_executable(brownout)
target_link_libraries(brownout PRIVATE brownout_cli)
set_target_properties(brownout PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
install(TARGETS brownout COMPONENT program)

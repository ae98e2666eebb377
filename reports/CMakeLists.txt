brownout_folders(brownout_reports .)
target_link_libraries(brownout_reports PUBLIC brownout_core)

file(GLOB assets CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/html/assets/*")
brownout_embed(brownout_reports report_assets "${CMAKE_CURRENT_SOURCE_DIR}/html/assets" ${assets})

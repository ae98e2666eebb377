add_subdirectory(clocks/warp/shim)

brownout_folders(brownout_clocks clocks process)
target_link_libraries(brownout_clocks PUBLIC brownout_core Threads::Threads)
# The kernel's own tcp.h clashes with the one that Asio includes.
set_source_files_properties(clocks/warp/socket_diag.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set(shim_folder "${CMAKE_CURRENT_BINARY_DIR}/clocks/warp/shim")
brownout_embed(brownout_clocks warp_shim_files "${shim_folder}" "${shim_folder}/brownout_shim.so")
add_dependencies(brownout_clocks brownout_shim)

brownout_folders(brownout_checks checks)
target_link_libraries(brownout_checks PUBLIC brownout_core PRIVATE SQLite::SQLite3)

brownout_folders(brownout_subjects subjects intercept files frames)
set(hooks "${CMAKE_CURRENT_SOURCE_DIR}/frames/hooks")
brownout_embed(brownout_subjects stack_hooks "${hooks}" "${hooks}/python_hook.py" "${hooks}/node_hook.cjs")
target_link_libraries(brownout_subjects PUBLIC brownout_clocks brownout_mocks PRIVATE brownout::resilience resolv)

brownout_folders(brownout_scenario scenario)
target_link_libraries(brownout_scenario PUBLIC brownout_checks brownout_subjects PRIVATE toml11::toml11)

brownout_folders(brownout_run lab run search policy gate serve)
target_link_libraries(brownout_run PUBLIC brownout_scenario brownout_reports)

brownout_folders(brownout_drafts draft record import)
target_link_libraries(brownout_drafts PUBLIC brownout_run PRIVATE PkgConfig::yaml)

add_subdirectory(cli)

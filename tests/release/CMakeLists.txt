add_pytest(Release.program "${CMAKE_CURRENT_SOURCE_DIR}/test_release.py")

file(GLOB sources CONFIGURE_DEPENDS library_*.cpp)
add_executable(released_library_program ${sources})
brownout_options(released_library_program)
brownout_batches(released_library_program)
target_compile_options(released_library_program PRIVATE -O0)
target_link_libraries(released_library_program PRIVATE brownout::resilience Boost::headers)
add_test(NAME Release.library COMMAND released_library_program)

file(GLOB files CONFIGURE_DEPENDS test_*.py hosts/test_*.py services/test_*.py apis/test_*.py http2/test_*.py world/test_*.py
     judge/test_*.py report/test_*.py)
foreach(file IN LISTS files)
  get_filename_component(name "${file}" NAME_WE)
  string(REPLACE "test_" "Cli." name "${name}")
  add_pytest(${name} "${file}" -k "not git_url")
endforeach()
set_tests_properties(Cli.install Cli.docs PROPERTIES LABELS "cli;slow")
# It times short waits on the real clock.
set_tests_properties(Cli.verdicts PROPERTIES RUN_SERIAL ON)
# It builds the program once more, so it runs only under `ctest -C long`.
add_pytest(Cli.from_git "${CMAKE_CURRENT_SOURCE_DIR}/test_install.py" -k git_url CONFIGURATIONS long)

set(fixtures "${PROJECT_SOURCE_DIR}/scenarios/fixtures")
add_pytest(Fixture.pytest "${fixtures}/test_with_brownout.py")
add_executable(fixture_test "${fixtures}/with_brownout_test.cpp")
brownout_options(fixture_test)
target_compile_options(fixture_test PRIVATE -O0)
target_link_libraries(fixture_test PRIVATE Boost::json GTest::gmock GTest::gtest_main)
add_test(NAME Fixture.GoogleTest COMMAND fixture_test WORKING_DIRECTORY "${fixtures}")
set_tests_properties(Fixture.GoogleTest PROPERTIES LABELS cli
                     ENVIRONMENT "BROWNOUT=$<TARGET_FILE:brownout>;TEST_TMPDIR=${CMAKE_CURRENT_BINARY_DIR}/")

find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

# add_pytest(NAME FILE [OPTION...]): one file of tests that drive the real program. Those that intercept hosts or need fixed ports get a network of their own.
function(add_pytest name file)
  if(file MATCHES "/hosts/|test_docs|test_databases|test_statements|test_queues|test_websockets|test_http2_hosts|test_invited_faults|test_second_release|/world/")
    set(wrapper "${PROJECT_SOURCE_DIR}/tests/in_own_network")
  endif()
  add_test(NAME ${name} COMMAND ${wrapper} "${PYTEST}" -q -p no:cacheprovider --tb=short "${file}" ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 LABELS cli
    ENVIRONMENT "BROWNOUT=$<TARGET_FILE:brownout>;BROWNOUT_BUILD=${PROJECT_BINARY_DIR};BROWNOUT_SANITIZE=${BROWNOUT_SANITIZE};PYTHONDONTWRITEBYTECODE=1")
endfunction()

foreach(folder support core mocks reports harness/checks harness/clocks harness/scenario harness/subjects harness/cli programs release)
  add_subdirectory(${folder})
endforeach()

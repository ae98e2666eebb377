find_package(Boost 1.81 REQUIRED CONFIG)

# The C++ examples of the manual's pages, one after another, for manual_test.cpp to include.
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/library-*.md")
set(text "")
foreach(page IN ITEMS "${PROJECT_SOURCE_DIR}/docs/library.md" ${pages})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
  file(READ "${page}" page_text)
  string(APPEND text "${page_text}")
endforeach()
set(examples "")
while(text MATCHES "```cpp\n([^`]*)```(.*)")
  string(APPEND examples "${CMAKE_MATCH_1}")
  set(text "${CMAKE_MATCH_2}")
endwhile()
file(GENERATE OUTPUT library_examples.inc CONTENT "${examples}")

brownout_test(resilience_test composition_test.cpp crash_test.cpp journal_test.cpp manual_test.cpp policy_test.cpp
              threads_test.cpp values_test.cpp)
target_include_directories(resilience_test PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(resilience_test PRIVATE brownout::resilience Boost::headers)
# g++ 12 raises this for any lambda in a coroutine, unless that is in the unit's main file.
target_compile_options(resilience_test PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# These compile a project of their own, which a sanitizer adds nothing to.
if(NOT BROWNOUT_SANITIZE)
  foreach(how find_package FetchContent)
    add_test(NAME Consumer.${how}
      COMMAND "${CMAKE_COMMAND}" -DHOW=${how} "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DBUILD=${PROJECT_BINARY_DIR}"
              "-DGENERATOR=${CMAKE_GENERATOR}" "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFMT=${fmt_DIR}"
              -P "${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake")
    set_tests_properties(Consumer.${how} PROPERTIES TIMEOUT 300 LABELS resilience_test)
  endforeach()
endif()

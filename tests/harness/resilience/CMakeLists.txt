find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CURL 7.87 REQUIRED)
find_package(OpenSSL 3 REQUIRED)

# The C++ examples of the manual's pages, one after another, for manual_test.cpp to include. One with a
# main() is a program of its own, named after the adapter that it includes.
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/library-*.md")
set(text "")
foreach(page IN ITEMS "${PROJECT_SOURCE_DIR}/docs/library.md" ${pages})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
  file(READ "${page}" page_text)
  string(APPEND text "${page_text}")
endforeach()
set(examples "")
while(text MATCHES "```cpp\n([^`]*)```(.*)")
  set(example "${CMAKE_MATCH_1}")
  set(text "${CMAKE_MATCH_2}")
  if(example MATCHES "resilience/([a-z]+)\\.hpp.*int main\\(")
    file(GENERATE OUTPUT manual_${CMAKE_MATCH_1}.cpp CONTENT "${example}")
  else()
    string(APPEND examples "${example}")
  endif()
endwhile()
file(GENERATE OUTPUT library_examples.inc CONTENT "${examples}")

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
if(BROWNOUT_SANITIZE MATCHES "thread")
  # It has one thread, and its thousand forks are slow under TSan.
  list(FILTER tests EXCLUDE REGEX "/crash_test.cpp$")
endif()
brownout_test(resilience_test ${tests})
target_include_directories(resilience_test PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(resilience_test PRIVATE brownout::curl brownout::beast ${CMAKE_DL_LIBS})
# g++ 12 raises this for any lambda in a coroutine, unless that is in the unit's main file.
target_compile_options(resilience_test PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# library_program(TARGET SOURCE LIBRARY): a whole program, as a user would write it.
function(library_program target source library)
  add_executable(${target} "${source}")
  brownout_options(${target})
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE ${library})
endfunction()

library_program(exit_program exit_program.cpp brownout::resilience)
add_test(NAME Process.GlobalsMayCallAtExit COMMAND exit_program)
set_tests_properties(Process.GlobalsMayCallAtExit PROPERTIES TIMEOUT 300 LABELS resilience_test)
# TSan cannot run a thread in the child of a process that had several.
if(NOT BROWNOUT_SANITIZE MATCHES "thread")
  add_test(NAME Process.AForkedChildExits COMMAND exit_program fork)
  set_tests_properties(Process.AForkedChildExits PROPERTIES TIMEOUT 300 LABELS resilience_test)
endif()

# brownout itself runs these.
if(BROWNOUT_HARNESS)
  library_program(journal_trip "${PROJECT_SOURCE_DIR}/scenarios/library/_journal/book_trip.cpp" brownout::curl)
endif()
# Not for the sanitizers and the linter: resilience_test has the adapters, and Beast is slow to compile.
if(BROWNOUT_HARNESS AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  library_program(manual_curl "${CMAKE_CURRENT_BINARY_DIR}/manual_curl.cpp" brownout::curl)
  library_program(manual_beast "${CMAKE_CURRENT_BINARY_DIR}/manual_beast.cpp" brownout::beast)
endif()

# These compile a project of their own, which a sanitizer adds nothing to.
if(NOT BROWNOUT_SANITIZE)
  foreach(how find_package FetchContent)
    add_test(NAME Consumer.${how}
      COMMAND "${CMAKE_COMMAND}" -DHOW=${how} "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DBUILD=${PROJECT_BINARY_DIR}"
              "-DGENERATOR=${CMAKE_GENERATOR}" "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFMT=${fmt_DIR}"
              "-DFLAGS=${CMAKE_CXX_FLAGS}"
              -P "${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake")
    set_tests_properties(Consumer.${how} PROPERTIES TIMEOUT 300 LABELS resilience_test)
  endforeach()
  add_test(NAME Consumer.EachCallSaysWhatItDoes
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/refuses_bare_callables" "${CMAKE_CXX_COMPILER}" ${CMAKE_CXX_FLAGS}
            "$<TARGET_PROPERTY:brownout_resilience,INTERFACE_COMPILE_OPTIONS>" "-I${PROJECT_SOURCE_DIR}/harness/resilience/include"
    COMMAND_EXPAND_LISTS)
  set_tests_properties(Consumer.EachCallSaysWhatItDoes PROPERTIES TIMEOUT 300 LABELS resilience_test)
endif()

# The subjects stand for other people's programs, so none is built with a sanitizer.
set(programs "${CMAKE_CURRENT_BINARY_DIR}/programs")
set(sources "${CMAKE_CURRENT_SOURCE_DIR}/subjects")
add_executable(warp_waits subjects/waits.c)
add_executable(warp_tricks subjects/tricks.c)
add_executable(warp_static subjects/tricks.c)
add_library(warp_preload MODULE subjects/preload.c)
target_link_options(warp_static PRIVATE -static)
set(subjects warp_waits warp_tricks warp_static warp_preload)
foreach(subject IN LISTS subjects)
  target_include_directories(${subject} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${subject} PRIVATE _GNU_SOURCE)
  target_compile_options(${subject} PRIVATE -O1 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -Wall -Wextra -Wshadow
                         $<$<BOOL:${BROWNOUT_WERROR}>:-Werror>)
  target_link_libraries(${subject} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
set_target_properties(${subjects} PROPERTIES UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY "${programs}"
                      LIBRARY_OUTPUT_DIRECTORY "${programs}")

find_program(GO go REQUIRED)
find_program(JAVAC javac REQUIRED)
find_program(RUSTC rustc REQUIRED)
add_custom_command(OUTPUT "${programs}/backoff_go" "${programs}/backoff_cgo" VERBATIM
  DEPENDS "${sources}/backoff.go" "${sources}/with_cgo.go" "${sources}/without_cgo.go"
  COMMAND "${CMAKE_COMMAND}" -E env "GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache"
          "${sources}/build_go" "${GO}" "${programs}")
add_custom_command(OUTPUT "${programs}/Backoff.class" DEPENDS "${sources}/Backoff.java" VERBATIM
  COMMAND "${JAVAC}" -d "${programs}" "${sources}/Backoff.java")
add_custom_command(OUTPUT "${programs}/backoff_rust" DEPENDS "${sources}/backoff.rs" VERBATIM
  COMMAND "${RUSTC}" --edition 2021 -o "${programs}/backoff_rust" "${sources}/backoff.rs")
add_custom_target(warp_subjects
  DEPENDS "${programs}/backoff_go" "${programs}/Backoff.class" "${programs}/backoff_rust")
add_dependencies(warp_subjects ${subjects})

brownout_test(warp_test rig.cpp guards_test.cpp skipping_test.cpp)
target_compile_definitions(warp_test PRIVATE "WARP_PROGRAMS=\"${programs}\"" "WARP_SOURCES=\"${sources}\"")
target_link_libraries(warp_test PRIVATE brownout_clocks)
add_dependencies(warp_test warp_subjects)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME Warp.ThroughTheProgram
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/program_test.py" $<TARGET_FILE:brownout> "${programs}")
set_tests_properties(Warp.ThroughTheProgram PROPERTIES TIMEOUT 300 LABELS warp_test)

# Warnings, sanitizers and the language level, the same for every C++ target of this project.
function(brownout_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
  # Designated initialisers leave the other members at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                         -Wno-missing-field-initializers $<$<BOOL:${BROWNOUT_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # g++ 12 raises the first two inside std::string and std::optional when it optimises, and the third
    # for any lambda in a coroutine of an included file.
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized -Wno-subobject-linkage)
  endif()
  if(BROWNOUT_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${BROWNOUT_SANITIZE} -fno-sanitize-recover=all
                           -fno-omit-frame-pointer $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
    target_link_options(${target} PUBLIC -fsanitize=${BROWNOUT_SANITIZE})
  endif()
endfunction()

# An internal library, whose headers are included by their path from the top of the project.
function(brownout_library target)
  add_library(${target} STATIC ${ARGN})
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PUBLIC fmt::fmt)
  brownout_options(${target})
endfunction()

# Headers take most of the time to compile, so sources are compiled together, and a name in an anonymous
# namespace must be unique within its target. A preset may choose another size, or CMAKE_UNITY_BUILD=OFF.
function(brownout_batches target)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 20)
  endif()
endfunction()

# brownout_folders(TARGET FOLDER...): an internal library of every source in these folders.
function(brownout_folders target)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  brownout_library(${target} ${sources})
  brownout_batches(${target})
endfunction()

# A GoogleTest program that ctest runs one case at a time.
function(brownout_test target)
  include(GoogleTest)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE GTest::gmock GTest::gtest_main)
  brownout_options(${target})
  brownout_batches(${target})
  # Optimising the tests themselves costs more compile time than it saves.
  target_compile_options(${target} PRIVATE -O0)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 300 LABELS ${target})
endfunction()

# brownout_embed(TARGET FUNCTION BASE FILE...) compiles the files into TARGET. It defines
#   std::span<const std::pair<std::string_view, std::string_view>> brownout::FUNCTION()
# which lists each file's path from BASE, and its bytes.
function(brownout_embed target function base)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp")
  set(script "${PROJECT_SOURCE_DIR}/cmake/embed.cmake")
  add_custom_command(OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${source}" "-DFUNCTION=${function}" "-DBASE=${base}"
            "-DFILES=${ARGN}" -P "${script}"
    DEPENDS ${ARGN} "${script}" VERBATIM)
  target_sources(${target} PRIVATE "${source}")
  set_source_files_properties("${source}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_OPTIONS -Wno-overlength-strings)
endfunction()

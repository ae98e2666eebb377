# Builds and runs consumer/ in a temporary folder, with the library got by HOW: find_package or FetchContent.
execute_process(COMMAND mktemp -d OUTPUT_VARIABLE scratch OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
# Under a git hook these would point the commands below at the project's own repository.
foreach(variable GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE)
  unset(ENV{${variable}})
endforeach()

function(step)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${scratch}" RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    file(REMOVE_RECURSE "${scratch}")
    message(FATAL_ERROR "failed (${status}): ${ARGN}")
  endif()
endfunction()

file(COPY "${SOURCE}/tests/harness/resilience/consumer" DESTINATION "${scratch}")
if(HOW STREQUAL "find_package")
  step("${CMAKE_COMMAND}" --install "${BUILD}" --component library --prefix installed)
  set(origin "-Dbrownout_ROOT=${scratch}/installed")
  set(adapters -DADAPTERS=ON)
else()
  # A fresh repository, so that the test sees uncommitted work and also runs from a source archive.
  file(COPY "${SOURCE}/CMakeLists.txt" "${SOURCE}/cmake" "${SOURCE}/harness" DESTINATION "${scratch}/origin")
  step(git init --quiet --initial-branch=main origin)
  step(git -C origin add .)
  step(git -C origin -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false
       -c core.hooksPath=/dev/null commit --quiet --message=library)
  set(origin "-DFETCH_FROM=file://${scratch}/origin")
  # The core needs none of these.
  set(adapters -DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON -DCMAKE_DISABLE_FIND_PACKAGE_CURL=ON)
endif()
step("${CMAKE_COMMAND}" -S consumer -B build -G "${GENERATOR}" "${origin}" --no-warn-unused-cli
     "-DCMAKE_CXX_COMPILER=${COMPILER}" "-Dfmt_DIR=${FMT}" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
     "-DCMAKE_CXX_FLAGS=${FLAGS}" ${adapters} -DCMAKE_DISABLE_FIND_PACKAGE_toml11=ON)
step("${CMAKE_COMMAND}" --build build)
step("${scratch}/build/consumer")
if(HOW STREQUAL "find_package")
  step("${scratch}/build/adapters")
else()
  step("${CMAKE_COMMAND}" --install build --prefix installed)
  set(headers installed/include/brownout/resilience)
  step(test -f ${headers}/policy.hpp -a ! -e ${headers}/curl.hpp -a ! -e ${headers}/beast.hpp -a ! -e ${headers}/detail/beast)
endif()
file(REMOVE_RECURSE "${scratch}")

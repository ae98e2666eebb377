# The shim runs inside other people's programs: it needs libc alone, and never gets a sanitizer.
add_library(brownout_shim MODULE
  alone.c attach.c clocks.c exec.c file_times.c locks.c polls.c programs.c
  raw_calls.c sleeps.c sockets.c timers.c waits.c)
target_include_directories(brownout_shim PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(brownout_shim PRIVATE _GNU_SOURCE)
# libc's headers promise arguments that are never null, but its functions accept some that are.
target_compile_options(brownout_shim PRIVATE -O2 -U_FORTIFY_SOURCE -fno-sanitize=all -fno-delete-null-pointer-checks
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion $<$<BOOL:${BROWNOUT_WERROR}>:-Werror>)
target_link_options(brownout_shim PRIVATE -s -fno-sanitize=all LINKER:-z,now,-z,defs,--as-needed)
target_link_libraries(brownout_shim PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(brownout_shim PROPERTIES C_STANDARD 11 C_EXTENSIONS ON C_VISIBILITY_PRESET hidden
  UNITY_BUILD OFF PREFIX "" SUFFIX ".so" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

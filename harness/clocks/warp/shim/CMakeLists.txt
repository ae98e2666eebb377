# The shim runs inside other people's programs: it needs libc alone, and never gets a sanitizer.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(brownout_shim_objects OBJECT ${sources})
target_include_directories(brownout_shim_objects PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(brownout_shim_objects PRIVATE _GNU_SOURCE)
# libc's headers promise arguments that are never null, but its functions accept some that are.
target_compile_options(brownout_shim_objects PRIVATE -O2 -U_FORTIFY_SOURCE -fno-sanitize=all -fno-delete-null-pointer-checks
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion $<$<BOOL:${BROWNOUT_WERROR}>:-Werror>)
set_target_properties(brownout_shim_objects PROPERTIES C_STANDARD 11 C_EXTENSIONS ON C_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)

# brownout_shim(TARGET): links brownout_shim.so in the caller's build folder.
function(brownout_shim target)
  add_library(${target} MODULE)
  target_link_options(${target} PRIVATE -s -fno-sanitize=all LINKER:-z,now,-z,defs,--as-needed)
  target_link_libraries(${target} PRIVATE brownout_shim_objects dl pthread)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME brownout_shim PREFIX "" SUFFIX ".so"
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

brownout_shim(brownout_shim)

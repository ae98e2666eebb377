# The program of `./dev package`: the same objects as in the usual one, linked with every library inside it, and
# against an old glibc, so that the link fails if anything needs a newer one.
set(BROWNOUT_SYSROOT "" CACHE PATH "A root with glibc 2.31 and its development files, for the target brownout_portable")

add_library(brownout_portable_support OBJECT EXCLUDE_FROM_ALL fmt.cpp old_glibc.cpp)
brownout_options(brownout_portable_support)
target_link_libraries(brownout_portable_support PRIVATE fmt::fmt)
if(NOT BROWNOUT_SYSROOT)
  return()
endif()

set(old_libraries "${BROWNOUT_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
add_link_options("--sysroot=${BROWNOUT_SYSROOT}" "-B${old_libraries}" "-L${old_libraries}")

brownout_shim(brownout_portable_shim)
set_target_properties(brownout_portable_shim PROPERTIES EXCLUDE_FROM_ALL ON)

add_executable(brownout_portable EXCLUDE_FROM_ALL $<TARGET_OBJECTS:brownout_cli> $<TARGET_OBJECTS:brownout_portable_support>)
brownout_options(brownout_portable)
# An object goes before an archive, so this shim takes the place of the one in brownout_clocks.
brownout_embed(brownout_portable warp_shim_files "${CMAKE_CURRENT_BINARY_DIR}" "${CMAKE_CURRENT_BINARY_DIR}/brownout_shim.so")
add_dependencies(brownout_portable brownout_portable_shim brownout_cli)

# By their files, since the targets would bring the shared libraries with them.
foreach(own drafts run scenario reports checks subjects clocks mocks core resilience)
  list(APPEND archives $<TARGET_FILE:brownout_${own}>)
endforeach()
# `make` carries a notice for each of these.
foreach(name boost_json boost_url yaml-cpp protobuf nghttp2 pg_query sqlite3 ssl crypto utf8proc z)
  find_library(BROWNOUT_STATIC_${name} lib${name}.a REQUIRED)
  list(APPEND archives "${BROWNOUT_STATIC_${name}}")
endforeach()
target_link_libraries(brownout_portable PRIVATE -Wl,--start-group ${archives} -Wl,--end-group resolv dl pthread)
target_link_options(brownout_portable PRIVATE -s -static-libstdc++ -static-libgcc LINKER:--gc-sections)
set_target_properties(brownout_portable PROPERTIES OUTPUT_NAME brownout)

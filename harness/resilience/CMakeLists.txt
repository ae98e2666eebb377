file(GLOB sources CONFIGURE_DEPENDS *.cpp clock/*.cpp errors/*.cpp http/*.cpp journal/*.cpp limits/*.cpp)
add_library(brownout_resilience STATIC ${sources})
add_library(brownout::resilience ALIAS brownout_resilience)
brownout_options(brownout_resilience)
brownout_batches(brownout_resilience)
set_target_properties(brownout_resilience PROPERTIES EXPORT_NAME resilience POSITION_INDEPENDENT_CODE ON)
# Without this, position-independent code may not inline one of the library's functions into another.
target_compile_options(brownout_resilience PRIVATE -fno-semantic-interposition)
target_include_directories(brownout_resilience PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_include_directories(brownout_resilience PRIVATE .)
target_link_libraries(brownout_resilience PUBLIC Threads::Threads PRIVATE fmt::fmt)

include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/brownout")
configure_package_config_file("${PROJECT_SOURCE_DIR}/cmake/brownoutConfig.cmake.in" brownoutConfig.cmake
                              INSTALL_DESTINATION "${package_folder}")
write_basic_package_version_file(brownoutConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS brownout_resilience EXPORT brownoutTargets COMPONENT library)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT library)
install(EXPORT brownoutTargets NAMESPACE brownout:: DESTINATION "${package_folder}" COMPONENT library)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/brownoutConfig.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/brownoutConfigVersion.cmake"
        DESTINATION "${package_folder}" COMPONENT library)

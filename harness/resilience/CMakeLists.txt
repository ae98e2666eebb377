set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/brownout")
set(header_folder "${CMAKE_INSTALL_INCLUDEDIR}/brownout/resilience")

# Names it brownout::NAME, here and when installed. Each has a file of its own, so that a project can find
# the core without the adapters' dependencies.
function(export_as target name)
  add_library(brownout::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT ${target} COMPONENT library)
  install(EXPORT ${target} NAMESPACE brownout:: DESTINATION "${package_folder}" COMPONENT library)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp clock/*.cpp errors/*.cpp http/*.cpp journal/*.cpp limits/*.cpp)
add_library(brownout_resilience STATIC ${sources})
brownout_options(brownout_resilience)
brownout_batches(brownout_resilience)
set_target_properties(brownout_resilience PROPERTIES POSITION_INDEPENDENT_CODE ON)
if(NOT DEFINED CMAKE_UNITY_BUILD)
  # One unit, so that a call's path through the breaker is inlined.
  set_target_properties(brownout_resilience PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
endif()
# Without this, position-independent code may not inline one of the library's functions into another.
target_compile_options(brownout_resilience PRIVATE -fno-semantic-interposition)
target_include_directories(brownout_resilience PRIVATE . PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(brownout_resilience PUBLIC Threads::Threads)

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(_LIBCPP_VERSION version BROWNOUT_USES_LIBCXX)
if(BROWNOUT_USES_LIBCXX)
  # libc++ 19 has std::stop_token only behind this flag, and a system's fmt is built for libstdc++.
  target_compile_options(brownout_resilience PUBLIC -fexperimental-library)
  target_link_libraries(brownout_resilience PRIVATE fmt::fmt-header-only)
else()
  target_link_libraries(brownout_resilience PRIVATE fmt::fmt)
endif()
export_as(brownout_resilience resilience)

find_package(CURL 7.87 QUIET)
if(CURL_FOUND)
  add_library(brownout_curl STATIC curl/curl.cpp curl/session.cpp curl/transfer.cpp)
  brownout_options(brownout_curl)
  brownout_batches(brownout_curl)
  set_target_properties(brownout_curl PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(brownout_curl PUBLIC brownout_resilience PRIVATE CURL::libcurl)
  target_include_directories(brownout_curl PRIVATE .)
  export_as(brownout_curl curl)
  install(FILES include/brownout/resilience/curl.hpp DESTINATION "${header_folder}" COMPONENT library)
endif()

find_package(Boost 1.81 QUIET CONFIG)
find_package(OpenSSL 3 QUIET)
if(Boost_FOUND AND OpenSSL_FOUND)
  add_library(brownout_beast INTERFACE)
  target_link_libraries(brownout_beast INTERFACE brownout_resilience Boost::headers OpenSSL::SSL)
  export_as(brownout_beast beast)
  install(FILES include/brownout/resilience/beast.hpp DESTINATION "${header_folder}" COMPONENT library)
  install(DIRECTORY include/brownout/resilience/detail/beast DESTINATION "${header_folder}/detail" COMPONENT library)
endif()

include(CMakePackageConfigHelpers)
configure_package_config_file("${PROJECT_SOURCE_DIR}/cmake/brownoutConfig.cmake.in" brownoutConfig.cmake
                              INSTALL_DESTINATION "${package_folder}")
write_basic_package_version_file(brownoutConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
# An adapter's headers come only with its target.
install(DIRECTORY include/ TYPE INCLUDE COMPONENT library REGEX "/resilience/(curl\\.hpp|beast\\.hpp|detail/beast)$" EXCLUDE)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/brownoutConfig.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/brownoutConfigVersion.cmake"
        DESTINATION "${package_folder}" COMPONENT library)

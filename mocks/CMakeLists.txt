brownout_folders(brownout_mocks .)
target_link_libraries(brownout_mocks PUBLIC brownout_core Threads::Threads
                      PRIVATE Boost::url OpenSSL::SSL ZLIB::ZLIB PkgConfig::nghttp2 PkgConfig::protobuf "${PG_QUERY_LIBRARY}")
target_include_directories(brownout_mocks SYSTEM PRIVATE "${VALIJSON_INCLUDE_DIR}")
target_compile_definitions(brownout_mocks PRIVATE VALIJSON_USE_EXCEPTIONS=1)

brownout_folders(brownout_mocks .)
target_link_libraries(brownout_mocks PUBLIC brownout_core Threads::Threads
                      PRIVATE Boost::url OpenSSL::SSL PkgConfig::nghttp2 PkgConfig::protobuf "${PG_QUERY_LIBRARY}")

brownout_folders(brownout_core .)
target_link_libraries(brownout_core PUBLIC Boost::json PRIVATE Boost::url PkgConfig::utf8proc ZLIB::ZLIB)

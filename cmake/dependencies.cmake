find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json url)
find_package(OpenSSL 3 REQUIRED)
find_package(toml11 REQUIRED)
find_package(CLI11 REQUIRED)

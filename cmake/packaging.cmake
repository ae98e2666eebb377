# `cpack -G DEB` and `cpack -G TGZ`, in the build folder.
set(CPACK_PACKAGE_CONTACT "The brownout project")
set(CPACK_PACKAGE_VENDOR "The brownout project")
set(CPACK_GENERATOR "DEB;TGZ")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)

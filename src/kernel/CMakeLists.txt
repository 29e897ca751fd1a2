pkg_check_modules(LIBNL REQUIRED IMPORTED_TARGET libnl-genl-3.0)

add_library(etlm_kernel STATIC netlink.c)
target_link_libraries(etlm_kernel PUBLIC etlm_base PkgConfig::LIBUV PRIVATE PkgConfig::LIBNL)

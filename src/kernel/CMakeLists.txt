pkg_check_modules(LIBNL REQUIRED IMPORTED_TARGET libnl-genl-3.0)

add_library(etlm_kernel STATIC netlink.c)
target_link_libraries(etlm_kernel PUBLIC etlm_base PkgConfig::LIBUV PRIVATE PkgConfig::LIBNL)

# The module's own lock table, in user space.
file(GLOB table_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kmod/table/*.c)
add_library(etlm_table STATIC ${table_sources} env/index.c)
target_include_directories(etlm_table PUBLIC env ${PROJECT_SOURCE_DIR}/kmod)
target_link_libraries(etlm_table PUBLIC etlm_base)

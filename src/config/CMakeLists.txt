pkg_check_modules(INIH REQUIRED IMPORTED_TARGET GLOBAL inih)

add_library(etlm_config STATIC config.c endpoint.c keys.c values.c)
target_link_libraries(etlm_config PUBLIC etlm_base PRIVATE PkgConfig::INIH m)

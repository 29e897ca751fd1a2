pkg_check_modules(INIH REQUIRED IMPORTED_TARGET GLOBAL inih)

add_library(etlm_config STATIC boot.c config.c endpoint.c instance.c keys.c values.c voters.c)
target_link_libraries(etlm_config PUBLIC etlm_base PRIVATE etlm_ec2 PkgConfig::INIH m)

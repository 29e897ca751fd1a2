target_sources(etlm PRIVATE commands.c init.c)
target_link_libraries(etlm PRIVATE PkgConfig::UUID)

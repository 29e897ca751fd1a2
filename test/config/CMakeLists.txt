etlm_test(config SOURCES config_test.c LIBS etlm_config)
target_compile_definitions(config_test PRIVATE SAMPLE_PATH="${PROJECT_SOURCE_DIR}/etc/etlm.conf"
                           MANUAL_PATH="${PROJECT_SOURCE_DIR}/docs/configuration.md")

target_sources(etlm PRIVATE commands.c departure.c lifecycle.c liaison.c)
target_link_libraries(etlm PRIVATE etlm_ec2 etlm_logger)

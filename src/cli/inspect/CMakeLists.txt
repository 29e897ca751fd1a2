target_sources(etlm PRIVATE commands.c)

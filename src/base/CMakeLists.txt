add_library(etlm_base STATIC arena.c clock.c log.c must.c nearest.c)

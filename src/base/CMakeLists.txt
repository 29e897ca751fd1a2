add_library(etlm_base STATIC arena.c log.c must.c nearest.c)

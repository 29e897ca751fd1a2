add_library(etlm_base STATIC arena.c must.c)

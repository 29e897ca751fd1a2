add_library(etlm_cluster STATIC roster.c)

add_library(etlm_cluster STATIC census.c roster.c)

add_library(etlm_informant STATIC informant.c)

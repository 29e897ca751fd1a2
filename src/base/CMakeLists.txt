add_library(etlm_base STATIC arena.c child.c clock.c fiber.c log.c must.c nearest.c)

add_library(etlm_base STATIC arena.c child.c clock.c fiber.c folders.c log.c must.c nearest.c
            syntax.c)

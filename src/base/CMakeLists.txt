add_library(etlm_base STATIC arena.c child.c clock.c fiber.c folders.c log.c must.c nearest.c
            syntax.c)

# An object, since a linker takes nothing from an archive that the C library has too.
add_library(etlm_allocator_object OBJECT allocator.c)
target_compile_options(etlm_allocator_object PRIVATE -fno-sanitize=all)
add_library(etlm_allocator INTERFACE)
target_link_libraries(etlm_allocator INTERFACE $<TARGET_OBJECTS:etlm_allocator_object> etlm_base
                      ${CMAKE_DL_LIBS})
add_dependencies(etlm_allocator etlm_allocator_object)

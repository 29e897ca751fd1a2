find_program(SCDOC scdoc REQUIRED)

foreach(page etlm.8 etlmd.8 etlm.conf.5 fsck.etlmfs.8 mkfs.etlmfs.8 mount.etlmfs.8)
  add_custom_command(OUTPUT ${page}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/expand $<TARGET_FILE_DIR:etlm>
            < ${CMAKE_CURRENT_SOURCE_DIR}/${page}.scd > ${page}.scd
    COMMAND ${SCDOC} < ${page}.scd > ${page}
    DEPENDS expand ${page}.scd etlm etlmd fsck.etlmfs mkfs.etlmfs mount.etlmfs ../etc/etlm.conf)
  string(REGEX MATCH ".$" section ${page})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page}
          DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  list(APPEND pages ${page})
endforeach()
add_custom_target(manuals ALL DEPENDS ${pages})

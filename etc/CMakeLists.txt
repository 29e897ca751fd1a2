set(ETLM_SYSTEM_DIR lib CACHE STRING "Where systemd/, depmod.d/ and modprobe.d/ are installed")

install(DIRECTORY systemd/ DESTINATION ${ETLM_SYSTEM_DIR}/systemd/system)
install(DIRECTORY depmod.d modprobe.d DESTINATION ${ETLM_SYSTEM_DIR})
install(FILES completion/etlm.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME etlm)
set(ETLM_ZSH_DIR ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING "For zsh's completion")
install(FILES completion/etlm.zsh DESTINATION ${ETLM_ZSH_DIR} RENAME _etlm)
install(DIRECTORY aws monitoring DESTINATION ${CMAKE_INSTALL_DATADIR}/etlm)
install(FILES etlm.conf DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

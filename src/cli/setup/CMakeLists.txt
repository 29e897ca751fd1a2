pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto)

target_sources(etlm PRIVATE
  address.c colocation.c commands.c connect.c draft.c ensemble.c etcdctl.c found.c founding.c init.c
  invitation.c invite.c join.c leave.c local_etcd.c membership.c pki.c program.c renew.c setup.c
  store.c units.c)
target_link_libraries(etlm PRIVATE PkgConfig::CRYPTO PkgConfig::UUID)

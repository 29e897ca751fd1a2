pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

add_library(etlm_fs_engine STATIC
  access.c attrs.c caches.c create.c drops.c edit.c file.c flight.c fs.c gate.c inode.c job.c lease.c
  links.c listing.c lock.c lookup.c naming.c news.c path.c publish.c range.c read.c reaper.c release.c
  remap.c rename.c segment.c trim.c upsets.c window.c write.c xattr.c)
target_link_libraries(etlm_fs_engine PUBLIC etlm_fs_space etlm_fs_store PkgConfig::XXHASH)

etlm.conf(5) "etlm" "etlm manual"

# NAME

etlm.conf - configuration of etlmd and etlm

# DESCRIPTION

*etlmd*(8) and *etlm*(8) read _/etc/etlm/etlm.conf_ when they start. *etlm
found*, *etlm join* and *etlm connect* write it. After a change, run *systemctl
restart etlmd*; volumes stay mounted.

The file has sections in brackets, and lines of _key_ = _value_. A *#* or *;*
starts a comment. A time needs its unit, as in 500ms, 2.5s, 2min or 1h. A wrong,
unknown, repeated or missing value stops the program, which names the line.

# KEYS

@sample

# SEE ALSO

*etlm*(8), *etlmd*(8), _/usr/share/doc/etlm/docs/configuration.md_

target_sources(etlm PRIVATE attendance.c backlog.c commands.c report.c status.c survey.c)
